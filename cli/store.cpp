// The commands that look after a store.
#include "cli/command_line.h"
#include "cli/shared_flags.h"
#include "db/store_supervisor.h"
#include "views/backup.h"
#include "views/prune.h"
#include "views/repair.h"

namespace tunefarm::cli {
namespace {

int run_backup(const app::BackupOptions& options, const Output& output) {
  output.print(app::back_up(options, log_reporter()), backup_text, backup_json);
  return kExitOk;
}

void add_backup(CommandLine& line) {
  auto& options = line.options<app::BackupOptions>();
  CLI::App& backup = line.command("backup", "Write the whole store to one file, even while campaigns run",
                                  "tunefarm backup lab.backup", line.action(run_backup, options));
  backup.add_option("FILE", options.file, "Only its owner can read it")->required();
  backup.add_flag("--no-keys", options.no_keys, "Leave out the coordinators' secret key and the key list");
  line.add_json(backup);
  add_store(backup, options.store);
}

int run_restore(const app::RestoreCommandOptions& options, const Output& output) {
  output.print(app::restore(options, log_reporter()), backup_text, backup_json);
  return kExitOk;
}

void add_restore(CommandLine& line) {
  auto& options = line.options<app::RestoreCommandOptions>();
  CLI::App& restore = line.command("restore", "Fill the store from a backup", "tunefarm restore lab.backup",
                                   line.action(run_restore, options));
  restore.add_option("FILE", options.file, "What `backup` wrote")->required();
  restore.add_flag("--replace", options.restore.replaces_data, "Drop what the store holds");
  restore.add_flag("--replace-keys", options.restore.replaces_keys,
                   "Take the backup's keys, even where the store has its own");
  restore.add_flag("--check", options.only_checks, "Only check the file");
  line.add_json(restore);
  add_store(restore, options.store);
}

int run_prune(const app::PruneCommandOptions& options, const Output& output) {
  const app::PruneResult result = app::prune(options, log_reporter());
  output.print(result, prune_text, prune_json);
  return result.kept_named_campaign ? kExitFailed : kExitOk;
}

void add_prune(CommandLine& line) {
  auto& options = line.options<app::PruneCommandOptions>();
  CLI::App& prune =
      line.command("prune", "Remove the trials of old campaigns; every answer stays",
                   "tunefarm prune --older-than 90d --dry-run", line.action(run_prune, options));
  add_optional(prune, "--older-than", options.older_than, "Those that have done nothing for so long")
      ->type_name("TIME");
  add_list(prune, "--campaign", options.campaigns, "Only this one: its id, or the beginning of it")
      ->type_name("ID");
  prune.add_flag("--dry-run", options.dry_run, "Only say what would go");
  line.add_json(prune);
  add_store(prune, options.store);
}

int run_repair(const app::StoreOptions& options, const Output& output) {
  output.print(app::repair_store(options), repair_text, repair_json);
  return kExitOk;
}

void add_repair(CommandLine& line) {
  auto& options = line.options<app::StoreOptions>();
  CLI::App& repair = line.command("repair", "Keep all that is sound of a damaged store, and say what is lost",
                                  "tunefarm repair", line.action(run_repair, options));
  line.add_json(repair);
  add_store(repair, options);
}

void add_supervisor(CommandLine& line) {
  auto& program = line.options<std::string>();
  line.command("supervise-store", "Keep a private Redis server", "",
               [&program] { return supervise_server(program); })
      .add_option("PROGRAM", program)
      ->required();
}

}  // namespace

void add_store_commands(CommandLine& line) {
  add_backup(line);
  add_restore(line);
  add_prune(line);
  add_repair(line);
  add_supervisor(line);
}

}  // namespace tunefarm::cli
