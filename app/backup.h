#pragma once

#include <cstdint>
#include <string>

#include "app/reporter.h"
#include "app/store_options.h"
#include "db/backup.h"

namespace tunefarm::app {

struct BackupOptions {
  std::string file;
  bool no_keys = false;
  StoreOptions store;
};

struct RestoreCommandOptions {
  std::string file;
  RestoreOptions restore;
  bool only_checks = false;
  StoreOptions store;
};

// What was done with a backup's file, and what it holds.
struct BackupSummary {
  enum class Action : uint8_t { kWrote, kChecked, kRestored };

  Action action;
  std::string file;
  BackupContents contents;  // after a restore, it has keys only if the store took them
};

// Writes the whole store to one file.
BackupSummary back_up(const BackupOptions& options, const Reporter& reporter);
// Checks a backup and, unless the options ask only for that, fills the store from it.
BackupSummary restore(const RestoreCommandOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app
