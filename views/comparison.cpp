#include "views/comparison.h"

#include <fmt/format.h>

#include <array>

#include "views/table.h"
#include "views/trial_json.h"

namespace tunefarm {
namespace {

using Verdict = Change::Verdict;

const char* verdict_name(Verdict verdict) {
  constexpr std::array kVerdictNames{"same",      "faster", "slower",      "inconclusive", "broken",
                                     "unchecked", "mended", "only_before", "only_after"};
  return kVerdictNames.at(static_cast<size_t>(verdict));
}

// Returns the lines that explain a change below the table.
std::string remarks_on(const Change& change) {
  constexpr size_t kMaxEvidenceBytes = 200;
  std::vector<std::string> remarks;
  for (const auto& [config, status, evidence] : change.failures) {
    remarks.push_back(fmt::format("{} is shipped, and now fails with {}{}{}", to_string(config),
                                  to_string(status), evidence.empty() ? "" : ": ",
                                  split(evidence, '\n')[0].substr(0, kMaxEvidenceBytes)));
  }
  for (const Config& config : change.unchecked)
    remarks.push_back(to_string(config) + " is shipped, and has not been checked with the new source");
  if (change.is_size_missing) remarks.emplace_back("B has no result at this size");
  if (change.verdict == Verdict::kInconclusive) remarks.emplace_back("the noise is as large as the change");
  remarks.insert(remarks.end(), change.notes.begin(), change.notes.end());

  const Winner& winner = change.either();
  std::string text;
  for (const std::string& remark : remarks) {
    text += fmt::format("{}{} on {}: {}\n", winner.catalog->name,
                        winner.sizes.empty() ? "" : " at " + to_string(winner.sizes), winner.device.model,
                        remark);
  }
  return printable(text);
}

Json changes_json(const std::vector<Change>& changes) {
  const auto side = [](const std::optional<Winner>& winner) {
    return winner && winner->timing ? json_of(winner->config, *winner->timing, {}, {}) : Json();
  };
  Json all = Json::array();
  for (const Change& change : changes) {
    Json failures = Json::array();
    for (const auto& [config, status, evidence] : change.failures)
      failures.push_back(
          {{"config", json_of(config)}, {"status", to_string(status)}, {"evidence", evidence}});
    Json unchecked = Json::array();
    for (const Config& config : change.unchecked) unchecked.push_back(json_of(config));
    all.push_back({{"problem", change.either().catalog->name},
                   {"device", json_of(change.either().device)},
                   {"size", json_of(change.either().sizes)},
                   {"verdict", verdict_name(change.verdict)},
                   {"worse", change.is_worse()},
                   {"ratio", or_null(change.ratio)},
                   {"side_by_side", change.raced_ratio.has_value()},
                   {"before", side(change.before)},
                   {"after", side(change.after)},
                   {"failures", std::move(failures)},
                   {"unchecked", std::move(unchecked)},
                   {"notes", change.notes}});
  }
  return all;
}

std::string changes_table(const std::vector<Change>& changes) {
  const auto side = [](const std::optional<Winner>& winner) -> std::string {
    if (!winner) return "";
    if (!winner->timing) return "none passed";
    return fmt::format("{} ({})", to_string(*winner->timing), format_interval(*winner->timing));
  };
  std::vector<Row> rows{
      {"problem", "device", "size", "before", "after", "change", "timed", "verdict", "new winner"}};
  std::string remarks;
  for (const Change& change : changes) {
    const Winner& either = change.either();
    const bool has_new_winner =
        change.ratio && config_key(change.before->config) != config_key(change.after->config);
    rows.push_back({either.catalog->name, either.device.label(), to_string(either.sizes), side(change.before),
                    side(change.after),
                    change.ratio ? fmt::format("{:+.1f}%", 100 * (*change.ratio - 1)) : "",
                    change.raced_ratio ? "side by side" : "", verdict_name(change.verdict),
                    has_new_winner ? in_brief(change.after->config) : ""});
    remarks += remarks_on(change);
  }
  return format_table(rows) + (remarks.empty() ? "" : "\n" + remarks);
}

}  // namespace

std::string comparison_text(const app::Comparison& comparison) {
  const auto& [changes, threshold_percent] = comparison;
  if (comparison.worse() == 0)
    return fmt::format("{}\nNothing got worse by more than {:g}%.\n", changes_table(changes),
                       threshold_percent);
  return fmt::format("{}\n{} of {} failed the comparison, at a threshold of {:g}%.\n", changes_table(changes),
                     comparison.worse(), changes.size(), threshold_percent);
}

Json comparison_json(const app::Comparison& comparison) {
  return {{"worse", comparison.worse()}, {"changes", changes_json(comparison.changes)}};
}

std::string nothing_in_common_text(const app::Comparison& comparison) {
  return "they have no problem, device and size in common:\n" + changes_table(comparison.changes);
}

}  // namespace tunefarm
