#include "views/check.h"

#include <fmt/format.h>

#include <map>

#include "views/table.h"
#include "views/trial_json.h"

namespace tunefarm {
namespace {

Json checked_target_json(const app::CheckedTarget& checked) {
  Json trials = Json::array();
  for (const auto& [config, outcome] : checked.variants)
    trials.push_back(compiled_variant_json(config, outcome));
  return {{"device", json_of(checked.device)},
          {"size", json_of(checked.sizes)},
          {"reference", checked.reference ? compiled_reference_json(*checked.reference) : Json()},
          {"trials", std::move(trials)}};
}

// Tabulates the minimum, median and maximum of each resource that the compiler reports.
std::string resources_table(const std::vector<CompileCheck::Finding>& variants) {
  std::map<std::string, std::vector<std::pair<int64_t, const Config*>>> amounts;
  for (const auto& [config, outcome] : variants) {
    for (const auto& [name, amount] : outcome.resources) amounts[name].emplace_back(amount, &config);
  }
  std::vector<Row> rows{{"resource", "least", "median", "most", "the first with the most"}};
  for (auto& [name, each] : amounts) {
    std::ranges::stable_sort(each, std::greater(), &std::pair<int64_t, const Config*>::first);
    rows.push_back({name, std::to_string(each.back().first), std::to_string(each[each.size() / 2].first),
                    std::to_string(each[0].first),
                    each[0].first > each.back().first ? to_string(*each[0].second) : ""});
  }
  return amounts.empty() ? "" : format_table(rows, /*indent=*/2) + "\n";
}

}  // namespace

std::string checked_target_text(const app::CheckedTarget& checked) {
  std::map<Status, std::pair<size_t, const CompileCheck::Finding*>> by_status;
  for (const CompileCheck::Finding& finding : checked.variants)
    ++by_status.try_emplace(finding.outcome.status, 0, &finding).first->second.first;
  std::string text = fmt::format("{} for {}: {} of {} configurations compile and fit\n\n{}", checked.problem,
                                 checked.device.label(), by_status[Status::kOk].first,
                                 checked.variants.size(), resources_table(checked.variants));
  by_status.erase(Status::kOk);
  for (const auto& [status, found] : by_status) {
    text += fmt::format("{} {}; the first, of {}:\n{}\n\n", found.first, to_string(status),
                        to_string(found.second->config), trimmed(found.second->outcome.evidence));
  }
  if (checked.reference && !checked.reference->ok()) {
    text += fmt::format("The reference gives {}:\n{}\n\n", to_string(checked.reference->status),
                        trimmed(checked.reference->evidence));
  }
  return printable(text);
}

Json check_json(const app::CheckResult& result) {
  Json targets = Json::array();
  for (const app::CheckedTarget& checked : result.targets) targets.push_back(checked_target_json(checked));
  return {{"problem", result.problem}, {"results", std::move(targets)}};
}

}  // namespace tunefarm
