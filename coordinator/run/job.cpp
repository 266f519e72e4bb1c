#include "coordinator/run/job.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/expression/expression.h"
#include "common/wire/convert.h"

namespace tunefarm {
namespace {

constexpr size_t kMaxLineBytes = 2048;

template <class Sequence>
void cut_to(Sequence& items, size_t maximum) {
  if (items.size() > maximum) items.resize(maximum);
}

bool is_usable_condition(const std::string& text) try {
  if (text.size() > kMaxLineBytes) return false;
  const Expression parsed(text, Place());
  return true;
} catch (const InputError&) {
  return false;
}

// Cuts a check's record so that it claims no more than it did: a variant that failed at a derived size keeps
// a failure, and so its restriction.
void bound_check(CheckRecord& check) {
  constexpr size_t kMaxListed = 64;
  constexpr size_t kMaxWordBytes = 64;
  const auto is_long = [](const Sizes& sizes) { return to_string(sizes).size() > kMaxLineBytes; };
  SizeCoverage& coverage = check.coverage;
  if (coverage.condition && !is_usable_condition(*coverage.condition)) coverage.condition.reset();
  std::erase_if(coverage.passed, is_long);
  std::ranges::replace_if(coverage.failed, is_long, Sizes());
  cut_to(coverage.passed, kMaxListed);
  cut_to(coverage.failed, kMaxListed);

  cut_to(check.other_inputs, kMaxListed);
  for (std::string& word : check.other_inputs) cut_to(word, kMaxWordBytes);
  if (check.floor && !std::isfinite(check.floor->time_ms)) check.floor.reset();
  if (check.floor) cut_to(check.floor->limit, kMaxLineBytes);
}

bool outcomes_fit(const Job& job, const JobResult& result) {
  if (result.outcomes.size() == 1 && result.has_failed()) return result.failed_place < job.trials.size();
  const auto has_passed = [&](const Outcome& outcome) {
    return outcome.ok() && (outcome.timing || job.kind == JobKind::kCheck || job.kind == JobKind::kSanitize);
  };
  return result.outcomes.size() == job.trials.size() && std::ranges::all_of(result.outcomes, has_passed);
}

std::optional<std::vector<size_t>> ranking_in(const wire::Answer& answer, const Job& job) {
  if (answer.order().empty()) return std::nullopt;
  std::vector<size_t> ranking(answer.order().begin(), answer.order().end());
  std::vector<size_t> places(job.trials.size());
  std::iota(places.begin(), places.end(), 0);
  if (!std::ranges::is_permutation(ranking, places))
    throw MalformedRecord("the answer's order does not fit the task");
  return ranking;
}

// A time outside these limits, such as the 0 of a canary that was not timed, is no reading.
std::optional<double> canary_ms_in(const wire::Answer& answer) {
  constexpr double kMinCanaryMs = 1e-9;
  constexpr double kMaxCanaryMs = 1e12;
  const double time_ms = answer.canary_ms();
  return time_ms > kMinCanaryMs && time_ms < kMaxCanaryMs ? std::optional(time_ms) : std::nullopt;
}

}  // namespace

Outcome read_outcome(const wire::Outcome& sent) {
  constexpr size_t kMaxSamples = 4096;
  constexpr size_t kMaxWrongElements = 16;
  constexpr size_t kMaxTextBytes = 32 << 10;
  Outcome outcome = from_wire(sent);
  if (outcome.timing) cut_to(outcome.timing->samples_ms, kMaxSamples);
  if (outcome.timing && sent.timing().metrics().ByteSizeLong() > kMaxTextBytes)
    outcome.timing->metrics.clear();
  cut_to(outcome.evidence, kMaxTextBytes);
  if (outcome.extras.size() > kMaxTextBytes) outcome.extras.clear();
  if (sent.resources().ByteSizeLong() + sent.conditions().ByteSizeLong() > kMaxTextBytes)
    outcome.resources = outcome.conditions = {};
  if (sent.analysis().ByteSizeLong() > kMaxTextBytes) outcome.analysis.reset();
  if (outcome.check) bound_check(*outcome.check);
  if (outcome.sanitizing) cut_to(outcome.sanitizing->remark, kMaxLineBytes);
  if (outcome.status != Status::kWrongResult) outcome.hazard.reset();
  cut_to(outcome.wrong_elements, kMaxWrongElements);
  return outcome;
}

JobResult read_answer(const Job& job, const wire::Answer& answer) {
  JobResult result{.is_machine_bound = answer.machine_bound(), .canary_ms = canary_ms_in(answer)};
  if (!answer.problem_fault().empty()) {
    result.problem_fault = answer.problem_fault();
    result.outcomes.push_back(failure(Status::kLaunchError, answer.problem_fault()));
    return result;
  }

  for (const wire::Outcome& outcome : answer.outcomes()) result.outcomes.push_back(read_outcome(outcome));
  result.failed_place = answer.failed_config();
  if (!outcomes_fit(job, result)) throw MalformedRecord("the answer does not fit the task");

  result.ranking = ranking_in(answer, job);
  result.ties.insert(answer.ties().begin(), answer.ties().end());
  result.never_settled = answer.never_settled();
  return result;
}

}  // namespace tunefarm
