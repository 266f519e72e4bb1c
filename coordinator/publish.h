#pragma once

#include <string>

#include "coordinator/run.h"

// What a finished run does to the stored profile; docs/profiles.md gives the rules.
namespace tunefarm {

struct Publication {
  bool needs_duel = false;  // the stored winner stays, as it has not raced this one
  std::string note;
};
Publication publish(const Run& run, Context& context);

}  // namespace tunefarm
