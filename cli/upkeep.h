#pragma once

#include <string>
#include <vector>

#include "cli/store_access.h"
#include "db/backup.h"
#include "db/salvage.h"

// The commands that look after a store.
namespace tunefarm::cli {

struct BackupFlags {
  std::string file;
  bool no_keys = false;
  bool json = false;
  StoreFlags store;
};
int run_backup(const BackupFlags& flags);

struct RestoreFlags {
  std::string file;
  RestoreOptions options;
  bool only_checks = false;
  bool json = false;
  StoreFlags store;
};
int run_restore(const RestoreFlags& flags);

// Prints the summary of a backup's contents, for both `backup` and `restore`.
void show_backup(const std::string& verb, const std::string& file, const BackupContents& contents, bool json);

struct RepairFlags {
  bool json = false;
  StoreFlags store;
};
int run_repair(const RepairFlags& flags);

// What a repair of a data folder's store has done.
struct Repair {
  std::vector<std::string> damage;
  std::filesystem::path evidence;  // where the damaged files are kept; empty where there were none
  std::optional<Salvage> salvage;  // absent if everything was kept
};
Repair repair_private_store(const std::filesystem::path& data_dir);

struct PruneFlags {
  std::string older_than;
  std::vector<std::string> campaigns;
  bool dry_run = false;
  bool json = false;
  StoreFlags store;
};
// Removes the campaigns that meet every given condition, and what only they need. It tries again if the
// store changes meanwhile. Returns 1 if a named campaign stays because it is open, and otherwise 0.
int run_prune(const PruneFlags& flags);

}  // namespace tunefarm::cli
