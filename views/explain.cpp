#include "views/explain.h"

#include <fmt/format.h>

#include "views/table.h"
#include "views/trial_json.h"

namespace tunefarm {
namespace {

std::string in_words(const std::string& title, const RunReport::Trial& trial) {
  const Outcome& outcome = trial.outcome;
  std::string text = fmt::format("{}: {}\n", title, in_brief(trial.config));
  if (!outcome.ok())
    return text + fmt::format("  {}: {}\n\n", to_string(outcome.status), trimmed(outcome.evidence));
  const Analysis analysis = outcome.analysis.value_or(Analysis());
  text +=
      fmt::format("  {}, bound by {}\n", format_milliseconds(outcome.timing->time_ms), analysis.bottleneck);
  for (const std::string& finding : analysis.findings) text += fmt::format("  - {}\n", finding);
  if (!analysis.verified_sizes.empty())
    text += fmt::format("  verified at {}\n", format_sizes(analysis.verified_sizes));
  return text + "\n";
}

std::string counters_table(const std::vector<std::pair<std::string, const RunReport::Trial*>>& sides) {
  std::vector<Row> rows{{"counter"}};
  for (const auto& [title, trial] : sides) {
    if (!trial->outcome.analysis) continue;
    Config counters = trial->outcome.analysis->counters;
    for (const auto& [name, amount] : trial->outcome.resources) counters.emplace_back(name, Value(amount));
    rows[0].push_back(title);
    for (const auto& [name, amount] : counters) {
      auto row =
          std::find_if(rows.begin(), rows.end(), [&key = name](const Row& each) { return each[0] == key; });
      if (row == rows.end()) row = rows.insert(row, {name});
      row->resize(rows[0].size());
      row->back() = amount.macro();
    }
  }
  return rows.size() > 1 ? format_table(rows, /*indent=*/2) + "\n" : "";
}

std::string explanation_text(const app::Explanation& explanation) {
  const RunReport& run = explanation.run;
  std::vector<std::pair<std::string, const RunReport::Trial*>> sides;
  if (&explanation.subject() != explanation.winner())
    sides.emplace_back(
        explanation.trial == 0 && run.is_search ? "default" : fmt::format("trial {}", explanation.trial),
        &explanation.subject());
  if (explanation.winner() != nullptr)
    sides.emplace_back(run.finished ? "winner" : "best so far", explanation.winner());
  std::string text =
      fmt::format("{}{}\n\n", run.device.label(), run.sizes.empty() ? "" : " at " + to_string(run.sizes));
  for (const auto& [title, trial] : sides) text += in_words(title, *trial);
  return printable(text) + counters_table(sides);
}

}  // namespace

std::string explanations_text(const std::vector<app::Explanation>& explanations) {
  std::string text;
  for (const app::Explanation& explanation : explanations) text += explanation_text(explanation);
  return text;
}

Json explanations_json(const std::vector<app::Explanation>& explanations) {
  Json results = Json::array();
  for (const app::Explanation& explanation : explanations) {
    const RunReport& run = explanation.run;
    const RunReport::Trial* winner = explanation.winner();
    results.push_back({{"device", json_of(run.device)},
                       {"size", json_of(run.sizes)},
                       {"trial", explained_trial_json(run, explanation.subject())},
                       {"winner", winner != nullptr ? explained_trial_json(run, *winner) : Json()}});
  }
  return {{"results", std::move(results)}};
}

}  // namespace tunefarm
