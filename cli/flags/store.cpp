// The flags of the commands that look after a store.
#include "cli/flags/command_line.h"
#include "cli/upkeep.h"
#include "db/store_supervisor.h"

namespace tunefarm::cli {
namespace {

void add_backup(CommandLine& line) {
  auto& flags = line.flags<BackupFlags>();
  CLI::App& backup = line.command("backup", "Write the whole store to one file, even while campaigns run",
                                  "tunefarm backup lab.backup", [&flags] { return run_backup(flags); });
  backup.add_option("FILE", flags.file, "Only its owner can read it")->required();
  backup.add_flag("--no-keys", flags.no_keys, "Leave out the coordinators' secret key and the key list");
  add_json(backup, flags.json);
  add_store(backup, flags.store);
}

void add_restore(CommandLine& line) {
  auto& flags = line.flags<RestoreFlags>();
  CLI::App& restore = line.command("restore", "Fill the store from a backup", "tunefarm restore lab.backup",
                                   [&flags] { return run_restore(flags); });
  restore.add_option("FILE", flags.file, "What `backup` wrote")->required();
  restore.add_flag("--replace", flags.options.replaces_data, "Drop what the store holds");
  restore.add_flag("--replace-keys", flags.options.replaces_keys,
                   "Take the backup's keys, even where the store has its own");
  restore.add_flag("--check", flags.only_checks, "Only check the file");
  add_json(restore, flags.json);
  add_store(restore, flags.store);
}

void add_prune(CommandLine& line) {
  auto& flags = line.flags<PruneFlags>();
  CLI::App& prune =
      line.command("prune", "Remove the trials of old campaigns; every answer stays",
                   "tunefarm prune --older-than 90d --dry-run", [&flags] { return run_prune(flags); });
  prune.add_option("--older-than", flags.older_than, "Those that have done nothing for so long")
      ->type_name("TIME");
  add_list(prune, "--campaign", flags.campaigns, "Only this one: its id, or the beginning of it")
      ->type_name("ID");
  prune.add_flag("--dry-run", flags.dry_run, "Only say what would go");
  add_json(prune, flags.json);
  add_store(prune, flags.store);
}

void add_repair(CommandLine& line) {
  auto& flags = line.flags<RepairFlags>();
  CLI::App& repair = line.command("repair", "Keep all that is sound of a damaged store, and say what is lost",
                                  "tunefarm repair", [&flags] { return run_repair(flags); });
  add_json(repair, flags.json);
  add_store(repair, flags.store);
}

void add_supervisor(CommandLine& line) {
  auto& program = line.flags<std::string>();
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
