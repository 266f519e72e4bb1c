#include <spdlog/spdlog.h>

#include "cli/upkeep.h"

namespace tunefarm::cli {

int run_restore(const RestoreFlags& flags) {
  catch_stop_signals();
  BackupContents contents = check_backup(flags.file);
  if (flags.only_checks) {
    show_backup("checked", flags.file, contents, flags.json);
    return 0;
  }
  if (flags.options.replaces_keys && !contents.has_keys)
    throw InputError(Place{flags.file}, "it has no keys; leave out --replace-keys");
  if (flags.options.replaces_data && flags.store.is_private()) {
    // Repair first, so that the undamaged part of the key list stays valid.
    const Repair repair = repair_private_store(flags.store.data_folder());
    if (!repair.evidence.empty())
      spdlog::warn("the store was damaged; its files are kept in {}", repair.evidence.string());
  }
  const StoreAccess access(flags.store);
  const bool took_keys = restore_backup(access.address(), flags.file, flags.options);
  if (contents.has_keys && !took_keys)
    spdlog::warn("the store keeps its own keys; with --replace-keys, the backup's invitations hold instead");
  contents.has_keys = took_keys;
  warn_unless_durable(access);
  show_backup("restored", flags.file, contents, flags.json);
  return 0;
}

}  // namespace tunefarm::cli
