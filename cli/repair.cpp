#include <fmt/core.h>

#include "cli/upkeep.h"
#include "common/text.h"
#include "db/files/replacement.h"
#include "db/offline_store.h"
#include "db/store_supervisor.h"
#include "views/json.h"

namespace tunefarm::cli {
namespace {

void print_repair(const Repair& repair) {
  if (repair.damage.empty()) return fmt::print("The store is sound.\n");
  if (!repair.salvage) {
    return fmt::print(
        "The running server has written the store anew, and nothing is lost.\nThe damaged files are in {}.\n",
        repair.evidence.string());
  }
  std::string text;
  for (const std::string& place : repair.damage) text += place + ".\n";
  for (const std::string& loss : repair.salvage->losses) text += "Lost with that: " + loss + ".\n";
  fmt::print(
      "{}\nThe store now has {} problems, {} campaigns and {} profiles. The damaged files are in {}.\n"
      "The same `tune` or `submit` makes what a campaign has lost again. A lost record may have withdrawn a "
      "profile or revoked a key, so run `tunefarm recheck` for each problem, and look at `tunefarm "
      "members`.\n",
      printable(text), repair.salvage->problems, repair.salvage->campaigns, repair.salvage->profiles,
      repair.evidence.string());
}

}  // namespace

Repair repair_private_store(const std::filesystem::path& data_dir) {
  const std::filesystem::path folder = server_folder_in(data_dir);
  if (!std::filesystem::exists(folder)) return {};
  const std::unique_ptr<OfflineStore> store = OfflineStore::open(data_dir, OfflineStore::Damage::kLeaveOut);
  if (!store) {
    const PrivateServer server(data_dir);
    return {.damage = store_files::Inspection::of(folder).damage, .evidence = rewrite_if_damaged(folder)};
  }
  const store_files::Inspection& files = store->files();
  Repair repair{files.damage};
  if (files.doubt) repair.damage.push_back(*files.doubt);
  const Salvage salvage = salvage_store(store->address());
  std::ranges::copy(salvage.changed_files, std::back_inserter(repair.damage));
  if (!repair.damage.empty()) repair.salvage = salvage;
  if (!repair.damage.empty() || files.needs_conversion) {
    repair.evidence = store->save(!repair.damage.empty());
  } else {
    store_files::finish_replacement(folder);
  }
  return repair;
}

int run_repair(const RepairFlags& flags) {
  if (!flags.store.is_private())
    throw InputError("it repairs a data folder's own store; for a server of yours, run `tunefarm restore`");
  const Repair repair = repair_private_store(flags.store.data_folder());
  if (!flags.json) {
    print_repair(repair);
    return 0;
  }
  const std::optional<Salvage>& salvage = repair.salvage;
  print_json({{"damage", repair.damage},
              {"evidence", repair.evidence.empty() ? Json() : Json(repair.evidence)},
              {"left", salvage ? Json{{"problems", salvage->problems},
                                      {"campaigns", salvage->campaigns},
                                      {"profiles", salvage->profiles}}
                               : Json()},
              {"losses", salvage ? salvage->losses : std::vector<std::string>()}});
  return 0;
}

}  // namespace tunefarm::cli
