#include "dashboard/digest.h"

#include <algorithm>

#include "common/text.h"
#include "common/wire/convert.h"
#include "db/run_ids.h"
#include "views/trial_json.h"

namespace tunefarm::dashboard {
namespace {

// Returns the index of `value` among the parameter's values, and adds the value if it is new.
uint16_t index_in(Digest::Parameter& parameter, const Value& value) {
  const auto next = static_cast<uint16_t>(std::min<size_t>(parameter.values.size(), UINT16_MAX));
  const uint16_t index = value.is_integer()
                             ? parameter.by_integer.try_emplace(value.integer(), next).first->second
                             : parameter.by_text.try_emplace(value.macro(), next).first->second;
  if (index == parameter.values.size()) parameter.values.push_back(value);
  return index;
}

// Returns the line of a failure's evidence that says most. That is the first line, except in a compiler's
// log, which may begin with warnings: there it is the first error.
std::string telling_line_of(const wire::Outcome& outcome) {
  constexpr size_t kMaxBytes = 200;
  const std::vector<std::string_view> lines = split(trimmed(outcome.evidence()), '\n');
  const auto error = std::ranges::find_if(
      lines, [](std::string_view line) { return line.find("error") != std::string_view::npos; });
  const bool is_log = outcome.status() == wire::Outcome::COMPILE_ERROR && error != lines.end();
  return std::string((is_log ? *error : lines[0]).substr(0, kMaxBytes));
}

// Replaces each number in the text by '#'.
std::string without_numbers(const std::string& text) {
  std::string pattern;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool begins_number =
        std::isdigit(static_cast<unsigned char>(text[at + (text[at] == '-' ? 1 : 0)])) != 0;
    if (begins_number) at = std::min(text.find_first_not_of("0123456789.e+-", at), text.size()) - 1;
    pattern += begins_number ? '#' : text[at];
  }
  return pattern;
}

}  // namespace

Digest::Digest(wire::Run run) : run_(std::move(run)) {
  for (const wire::Axis& record : run_.axes()) {
    if (parameters_.size() == kMaxParameters) break;
    Parameter& parameter = parameters_.emplace_back(Parameter{record.name()});
    for (const Value& value : from_wire(record).values) index_in(parameter, value);
  }
  std::erase_if(parameters_, [](const Parameter& each) { return each.values.empty(); });
}

void Digest::catch_up(StoreReader& store) {
  const std::string review = sibling_id(run_, RunKind::kReview);
  const uint64_t review_length = store.log_length(review);
  const uint64_t length = store.log_length(run_.id());
  const bool has_news = length != run_log_.log_length();
  if (!has_news && review_length == review_.log.log_length()) return;

  // A log that has shrunk is read again from its start.
  if (length < run_log_.log_length()) *this = Digest(run_);
  try {
    store.read_log(
        run_.id(), length, [&](const wire::LogEntry& entry) { apply(entry); }, run_log_.log_length());
    if (review_length != review_.log.log_length()) review_ = RunTrials::read(store, review, review_length);
    // The digest keeps only a part of a very long configuration, so such a one is read from the log.
    const bool has_all = parameters_.size() == static_cast<size_t>(run_.axes_size());
    result_ = RunResult::of(
        run_log_, [&](size_t trial) { return has_all ? config_of(trial) : read_trial(store, trial).config; },
        review_);
  } catch (...) {
    *this = Digest(run_);
    throw;
  }
  if (has_news) rank_trials();
}

void Digest::rank_trials() {
  ranking_.clear();
  for (uint32_t trial = 0; trial < trials_.size(); ++trial) {
    if (run_log_.passed(trial)) ranking_.push_back(trial);
  }
  std::ranges::stable_sort(ranking_, {}, [&](uint32_t trial) { return run_log_.score(trial); });
}

void Digest::apply(const wire::LogEntry& entry) {
  const auto number = static_cast<uint32_t>(run_log_.log_length());
  const size_t done_before = run_log_.done();
  const std::optional<TrialUpdate> update = run_log_.apply(entry);
  if (!update || !update->sets_result()) return;
  trials_.resize(run_log_.extent());
  Trial& trial = trials_[update->trial];
  if (run_log_.done() > done_before) trial.spent_s = static_cast<float>(entry.spent_s());
  trial.verdict = number;
  if (!run_log_.passed(update->trial)) note_cause(trial, *update->outcome);
  if (update->measured == nullptr) return;
  trial.entry = number;
  note_config(update->trial, update->measured->config());
}

void Digest::note_config(size_t trial, const wire::Settings& config) {
  for (size_t at = 0; at < parameters_.size(); ++at) {
    Parameter& parameter = parameters_[at];
    parameter.of_trial.resize(trials_.size());
    // Settings are usually in the order of the parameters, so try that position before searching.
    auto setting = config.items().begin() + std::min(static_cast<int>(at), config.items_size());
    if (setting == config.items().end() || setting->name() != parameter.name)
      setting = std::ranges::find(config.items(), parameter.name, &wire::Setting::name);
    if (setting != config.items().end())
      parameter.of_trial[trial] = index_in(parameter, value_from(*setting));
  }
}

// Assigns a failure to its cause. Once there are too many causes, new ones are grouped by status alone.
void Digest::note_cause(Trial& trial, const wire::Outcome& outcome) {
  constexpr size_t kMaxCauses = 100;
  std::string text = telling_line_of(outcome);
  std::string pattern = std::to_string(outcome.status()) + without_numbers(text);
  if (causes_.size() >= kMaxCauses && !cause_by_pattern_.contains(pattern)) {
    pattern = std::to_string(outcome.status());
    text = "other causes";
  }
  const auto [known, is_new] = cause_by_pattern_.try_emplace(pattern, causes_.size());
  if (is_new) causes_.push_back({from_wire(outcome).status, text});
  trial.cause = known->second;
}

Config Digest::config_of(size_t trial) const {
  Config config;
  for (const Parameter& parameter : parameters_)
    config.emplace_back(parameter.name, parameter.values[parameter.of_trial[trial]]);
  return config;
}

Json Digest::brief_of(size_t trial) const {
  TrialRow row{trial, config_of(trial), run_log_.status(trial)};
  if (run_log_.passed(trial)) {
    row.time_ms = run_log_.time_ms(trial);
    row.score = run_log_.score(trial);
  } else {
    row.cause = trials_[trial].cause;
  }
  return json_of(row);
}

// Reads only the entries with the trial's configuration and its outcome, so earlier attempts are left out.
LoggedTrial Digest::read_trial(StoreReader& store, size_t trial) const {
  LoggedTrial whole;
  const auto take = [&](const wire::LogEntry& entry) { whole.apply(TrialUpdate::of(entry).value()); };
  for (const uint32_t number : std::set{trials_[trial].entry, trials_[trial].verdict})
    store.read_log(run_.id(), number + 1, take, number);
  return whole;
}

Json Digest::whole_of(StoreReader& store, size_t trial) const {
  LoggedTrial whole = read_trial(store, trial);
  if (const auto failure = result_.failures_in_review.find(trial);
      failure != result_.failures_in_review.end())
    whole.outcome = failure->second;
  Json object = json_of(RunReport{.id = run_.id()}, whole);
  object["number"] = trial;
  return object;
}

}  // namespace tunefarm::dashboard
