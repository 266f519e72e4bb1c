#include "views/prune.h"

#include <fmt/format.h>

#include "views/table.h"

namespace tunefarm {
namespace {

Json pruned_campaigns_json(const std::vector<Pruned::Campaign>& campaigns) {
  Json all = Json::array();
  for (const Pruned::Campaign& each : campaigns) {
    all.push_back({{"campaign", each.id},
                   {"problem", each.name},
                   {"last_active", each.last_active.value_or(0)},
                   {"runs", each.runs},
                   {"log_entries", each.log_entries}});
  }
  return all;
}

}  // namespace

std::string prune_text(const app::PruneResult& result) {
  const Pruned& pruned = result.pruned;
  std::vector<Row> rows{{"campaign", "problem", "last active", "runs", "log entries"}};
  for (const Pruned::Campaign& each : pruned.campaigns) {
    rows.push_back({each.id, each.name, each.last_active ? format_moment(*each.last_active) : "never",
                    std::to_string(each.runs), std::to_string(each.log_entries)});
  }
  const std::string table = pruned.campaigns.empty() ? "" : format_table(rows) + "\n";
  return table + fmt::format(
                     "{} {} campaigns, {} outcomes, {} problems and {} files; {} log entries stay for "
                     "answers and warm starts\n",
                     result.is_dry_run ? "would remove" : "removed", pruned.campaigns.size(), pruned.outcomes,
                     pruned.problems, pruned.files, pruned.kept_entries);
}

Json prune_json(const app::PruneResult& result) {
  const Pruned& pruned = result.pruned;
  return {{"dry_run", result.is_dry_run},
          {"campaigns", pruned_campaigns_json(pruned.campaigns)},
          {"open", pruned_campaigns_json(pruned.still_open)},
          {"outcomes", pruned.outcomes},
          {"problems", pruned.problems},
          {"files", pruned.files},
          {"kept_log_entries", pruned.kept_entries}};
}

}  // namespace tunefarm
