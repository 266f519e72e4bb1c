#pragma once

#include <string>

#include "coordinator/run/run.h"

// What a finished run does to the stored profile; docs/profiles.md gives the rules.
namespace tunefarm {

struct Publication {
  bool needs_duel =
      false;  // the stored profile stays, as it has not raced this winner, or is of a later race
  std::string note;
};
Publication publish(const Run& run, Context& context);

// Whether the stored profile names this winner with this time.
bool is_stored_as(const Profile& winner, const Profile& stored);

}  // namespace tunefarm
