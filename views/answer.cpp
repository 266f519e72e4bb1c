#include "views/answer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "choice/assurance_format.h"
#include "choice/bundle.h"
#include "common/text.h"
#include "views/assurance.h"
#include "views/cut_short.h"
#include "views/portfolio_view.h"
#include "views/table.h"
#include "views/trial_json.h"

namespace tunefarm {
namespace {

std::string match_of(const Answer& answer) {
  std::string text = to_string(answer.match);
  if (answer.is_pinned) text += ", pinned";
  if (!is_finished(answer)) text += ", but UNFINISHED: the best so far, which has not passed the finals";
  if (!answer.stale.empty()) text += ", but STALE";
  return text;
}

std::string speed_of(const Answer& answer) {
  if (!answer.time) return "never measured";
  const double time_ms = answer.time->time_ms;
  std::string speed = format_milliseconds(time_ms);
  if (const Profile* profile = own_profile(answer)) {
    if (profile->timing.low_ms < profile->timing.high_ms)
      speed += fmt::format(" ({})", format_interval(profile->timing));
    if (profile->timing.clock_mhz) speed += " at " + format_clock(profile->timing);
    if (profile->timing.energy_mj) speed += ", " + format_energy(profile->timing);
    if (!profile->timing.metrics.empty()) speed += ", " + to_string(profile->timing.metrics);
    if (doubt_in(profile->assurance)) return speed;
    if (profile->flops) speed += fmt::format(", {} GFLOP/s", format_rate(profile->flops, time_ms));
    if (profile->bytes) speed += fmt::format(", {} GB/s", format_rate(profile->bytes, time_ms));
  }
  if (answer.match != Match::kExact) speed += " on " + answer.time->device.model;
  if (answer.time->sizes != answer.sizes && !answer.time->sizes.empty())
    speed += " at " + to_string(answer.time->sizes);
  return speed;
}

// Returns the text of the "verified" row.
std::string verification_of(const Answer& answer) {
  if (const std::optional<std::string> doubt = doubt_in(answer.assurance)) return "NO: " + *doubt;
  if (answer.is_size_unchecked) return "NO: it was not checked at this size, or at one as awkward";
  const Profile* profile = answer.is_pinned ? nullptr : answer.profile;
  if (answer.verified && answer.assurance && answer.assurance->check && answer.match == Match::kExact)
    return "yes";
  if (profile == nullptr) {
    if (!answer.verified) return "not on this device";
    if (answer.match == Match::kCompatibility) return "on the devices that were tuned";
    return answer.match == Match::kExact ? "at the sizes that were tuned" : "on the devices that lent it";
  }
  if (profile->device.is_replay()) return "no: replayed from a recording";
  if (profile->device.backend == kImportBackend)
    return profile->verified ? "where it was tuned; imported" : "unknown: imported";
  if (profile->verified && profile->device.is_simulated() && profile->sizes.empty()) return "yes";
  return profile->verified ? format_sizes(profile->checked_sizes) : "NO: tuned with --no-verify";
}

std::string padding_text(const Padding& padding, const Sizes& sizes) {
  const std::string multiples = "multiples of " + to_string(padding.multiples);
  if (padding.padded == sizes) return "none is needed: " + multiples;
  return fmt::format("to {} ({}), for {} more memory{}", to_string(padding.padded), multiples,
                     format_share(padding.wasted_memory),
                     padding.wasted_flops
                         ? fmt::format(" and {} more arithmetic", format_share(*padding.wasted_flops))
                         : "");
}

}  // namespace

std::optional<std::string> caveat_for(const Choice& choice) {
  if (!choice.answer) return std::nullopt;
  if (const std::optional<std::string> doubt = doubt_in(choice.answer->assurance))
    return "not verified: " + *doubt;
  if (!choice.answer->is_size_unchecked) return std::nullopt;
  return "not verified: it was not checked at this size, or at one as awkward; tune there, or add the size "
         "to `verify.sizes`";
}

std::string steps_table(const Choice& choice) {
  std::vector<Row> rows;
  rows.reserve(choice.steps.size());
  for (const auto& [name, result] : choice.steps) rows.push_back({name, result});
  return format_table(rows, /*indent=*/2);
}

std::string answer_text(const Catalog& catalog, const Choice& choice, bool explains) {
  const Answer& answer = *choice.answer;
  std::vector<Row> rows{
      {"problem",
       catalog.name + (answer.sizes.empty() ? "" : " at " + to_string(answer.sizes)) +
           (answer.size_was_tuned || answer.match == Match::kCompatibility ? ""
                                                                           : ", a size that was NOT TUNED")},
      {"device", std::string(trimmed(choice.device.label()))},
      {"match", match_of(answer)}};
  if (catalog.origin) rows.insert(rows.begin() + 1, {"file", *catalog.origin});
  if (const std::optional<size_t> trials = cut_short_after(answer))
    rows.push_back({"search", cut_short_text(*trials)});
  for (const std::string& difference : answer.stale) rows.push_back({"stale", difference});
  const bool is_module = catalog.problem && catalog.problem->module();
  rows.push_back({"config", is_module ? in_brief(answer.config) : to_string(answer.config)});
  if (is_module) rows.push_back({"module", "`tunefarm export --format hlo` writes it with these layouts"});
  rows.push_back({"time", speed_of(answer)});
  if (own_profile(answer) == nullptr || !answer.stale.empty()) {
    std::vector<std::string> lenders;
    for (const Descriptor& device : answer.borrowed_from) lenders.push_back(device.model);
    rows.push_back({"from", fmt::format("{}{}{}", choice.steps.back().result, lenders.empty() ? "" : ": ",
                                        fmt::join(lenders, ", "))});
    rows.push_back({"expected loss", answer.expected_loss ? format_share(*answer.expected_loss) : "unknown"});
  }

  if (const std::optional<Padding> padding = padding_for(catalog, choice, answer.sizes))
    rows.push_back({"padding", padding_text(*padding, answer.sizes)});
  rows.push_back({"verified", verification_of(answer)});
  if (answer.assurance) {
    for (std::string& sentence : sentences_of(*answer.assurance, answer.checked_sizes))
      rows.push_back({"", std::move(sentence)});
  }
  if (answer.profile != nullptr) {
    const std::string moment = format_moment(answer.profile->finished_at);
    rows.push_back(answer.is_pinned ? Row{"pinned", moment}
                                    : Row{"tuned", moment + ", campaign " + answer.profile->campaign});
  }

  if (!explains) return format_table(rows);
  return format_table(rows) + "\n" + steps_table(choice) +
         (answer.branch ? "\n" + format_portfolio(*answer.portfolio) : "");
}

std::string no_answer_text(const Catalog& catalog, const Choice& choice,
                           const std::optional<Padding>& padding) {
  return fmt::format("no profile of '{}' can answer for {}:\n{}{}", catalog.name,
                     trimmed(choice.device.label()), steps_table(choice),
                     padding ? "Pad the size " + padding_text(*padding, choice.sizes) : "");
}

}  // namespace tunefarm
