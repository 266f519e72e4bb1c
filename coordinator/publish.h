#pragma once

#include <string>

#include "coordinator/run/run.h"

// These functions update the stored profile from a finished run; docs/profiles.md gives the rules.
namespace tunefarm {

struct Publication {
  // Whether the stored profile stays until a review, as it has not raced this winner or is from a later race.
  bool needs_review = false;
  std::optional<std::string> note;  // for the user
};
// Stores the run's winner, or keeps or withdraws the stored profile.
Publication publish(const Run& run, Context& context);

// Whether the stored profile names this winner with this time.
bool is_stored_as(const Profile& winner, const Profile& stored);

}  // namespace tunefarm
