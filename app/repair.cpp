#include "app/repair.h"

#include "common/error.h"
#include "db/files/replacement.h"
#include "db/offline_store.h"
#include "db/private_server.h"
#include "db/store_supervisor.h"

namespace tunefarm::app {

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

Repair repair_store(const StoreOptions& options) {
  if (!options.is_private())
    throw InputError("it repairs a data folder's own store; for a server of yours, run `tunefarm restore`");
  return repair_private_store(options.data_folder());
}

}  // namespace tunefarm::app
