#include "views/repair.h"

#include <fmt/format.h>

#include "common/text.h"

namespace tunefarm {

std::string repair_text(const app::Repair& repair) {
  if (repair.damage.empty()) return "The store is sound.\n";
  const std::string evidence = repair.evidence ? repair.evidence->string() : "";
  if (!repair.salvage) {
    return fmt::format(
        "The running server has written the store anew, and nothing is lost.\nThe damaged files are in {}.\n",
        evidence);
  }
  std::string text;
  for (const std::string& place : repair.damage) text += place + ".\n";
  for (const std::string& loss : repair.salvage->losses) text += "Lost with that: " + loss + ".\n";
  return fmt::format(
      "{}\nThe store now has {} problems, {} campaigns and {} profiles. The damaged files are in {}.\n"
      "The same `tune` or `submit` makes what a campaign has lost again. A lost record may have withdrawn a "
      "profile or revoked a key, so run `tunefarm recheck` for each problem, and look at `tunefarm "
      "members`.\n",
      printable(text), repair.salvage->problems, repair.salvage->campaigns, repair.salvage->profiles,
      evidence);
}

Json repair_json(const app::Repair& repair) {
  const std::optional<Salvage>& salvage = repair.salvage;
  return {{"damage", repair.damage},
          {"evidence", repair.evidence ? Json(*repair.evidence) : Json()},
          {"left", salvage ? Json{{"problems", salvage->problems},
                                  {"campaigns", salvage->campaigns},
                                  {"profiles", salvage->profiles}}
                           : Json()},
          {"losses", salvage ? salvage->losses : std::vector<std::string>()}};
}

}  // namespace tunefarm
