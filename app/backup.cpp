#include "app/backup.h"

#include <fmt/format.h>

#include "app/answers.h"
#include "app/repair.h"
#include "app/store_access.h"
#include "common/error.h"
#include "common/system.h"

namespace tunefarm::app {

BackupSummary back_up(const BackupOptions& options, const Reporter& reporter) {
  if (options.file.empty() || options.file == "-")
    throw InputError(Place{"FILE"}, "name a file for the backup");
  catch_stop_signals();
  const StoreAccess access(options.store, reporter, StoreAccess::Use::kRead);
  return {BackupSummary::Action::kWrote, options.file,
          write_backup(access.address(), options.file, !options.no_keys)};
}

BackupSummary restore(const RestoreCommandOptions& options, const Reporter& reporter) {
  catch_stop_signals();
  BackupContents contents = check_backup(options.file);
  if (options.only_checks) return {BackupSummary::Action::kChecked, options.file, contents};
  if (options.restore.replaces_keys && !contents.has_keys)
    throw InputError(Place{options.file}, "it has no keys; leave out --replace-keys");
  if (options.restore.replaces_data && options.store.is_private()) {
    // Repair first, so that the undamaged part of the key list stays valid.
    const Repair repair = repair_private_store(options.store.data_folder());
    if (repair.evidence)
      reporter.warn(
          fmt::format("the store was damaged; its files are kept in {}", repair.evidence->string()));
  }
  const StoreAccess access(options.store, reporter);
  const bool took_keys = restore_backup(access.address(), options.file, options.restore);
  if (contents.has_keys && !took_keys)
    reporter.warn("the store keeps its own keys; with --replace-keys, the backup's invitations hold instead");
  contents.has_keys = took_keys;
  RedisStore store(access.address());
  renew_all_answers(options.store, store, reporter);
  warn_unless_durable(access, reporter);
  return {BackupSummary::Action::kRestored, options.file, contents};
}

}  // namespace tunefarm::app
