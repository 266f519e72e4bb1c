#include "views/backup.h"

#include <fmt/format.h>

#include <array>

#include "common/text.h"

namespace tunefarm {

std::string backup_text(const app::BackupSummary& summary) {
  constexpr std::array kVerbs{"wrote", "checked", "restored"};
  const auto& [action, file, contents] = summary;
  return fmt::format("{} {}: {} problems, {} campaigns, {} profiles and {} log entries, {} the lab's keys\n",
                     kVerbs.at(static_cast<size_t>(action)), printable(file), contents.problems,
                     contents.campaigns, contents.profiles, contents.log_entries,
                     contents.has_keys ? "with" : "without");
}

Json backup_json(const app::BackupSummary& summary) {
  const BackupContents& contents = summary.contents;
  return {{"file", summary.file},
          {"problems", contents.problems},
          {"campaigns", contents.campaigns},
          {"profiles", contents.profiles},
          {"log_entries", contents.log_entries},
          {"keys", contents.has_keys}};
}

}  // namespace tunefarm
