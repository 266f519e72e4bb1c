#pragma once

#include <optional>
#include <string>

#include "common/trial.h"
#include "common/wire/messages.pb.h"

namespace tunefarm {

// The compile of one program, ahead of its trials, by one of a worker's compilers. A pipeline's BuildBoard
// owns it, and cancels it by dropping it. The BuildManager writes into it what the worker reports.
struct Build {
  wire::Task task;
  std::string worker;
  std::string machine;

  double compiled_ms = 0;          // so far
  std::optional<Outcome> outcome;  // set once it has ended
  bool is_lost = false;            // its worker has left, or may no longer work
};

}  // namespace tunefarm
