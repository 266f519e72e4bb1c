#include <fmt/core.h>

#include "cli/upkeep.h"
#include "common/text.h"
#include "views/json.h"

namespace tunefarm::cli {

void show_backup(const std::string& verb, const std::string& file, const BackupContents& contents,
                 bool json) {
  if (json) {
    return print_json({{"file", file},
                       {"problems", contents.problems},
                       {"campaigns", contents.campaigns},
                       {"profiles", contents.profiles},
                       {"log_entries", contents.log_entries},
                       {"keys", contents.has_keys}});
  }
  fmt::print("{} {}: {} problems, {} campaigns, {} profiles and {} log entries, {} the lab's keys\n", verb,
             printable(file), contents.problems, contents.campaigns, contents.profiles, contents.log_entries,
             contents.has_keys ? "with" : "without");
}

int run_backup(const BackupFlags& flags) {
  if (flags.file.empty() || flags.file == "-") throw InputError(Place{"FILE"}, "name a file for the backup");
  catch_stop_signals();
  const StoreAccess access(flags.store, StoreAccess::Use::kRead);
  show_backup("wrote", flags.file, write_backup(access.address(), flags.file, !flags.no_keys), flags.json);
  return 0;
}

}  // namespace tunefarm::cli
