#pragma once

#include <string>

#include "kernels/starter/reading.h"

namespace tunefarm::starter {

// The text of a starter problem file, with the names of its kernel and tuning parameters.
struct Starter {
  std::string text;
  std::string kernel;
  std::vector<std::string> parameters;
  std::vector<std::string> integer_buffers;  // these need real contents from the user
};

// Returns a commented problem file for one kernel of the source, which it refers to as `source_path`. If
// no `kernel` is named, it takes the first whose name does not suggest a reference, or else the first. Throws
// InputError at `place` if there is no such kernel.
Starter starter_for(const Reading& reading, const std::optional<std::string>& kernel,
                    const std::string& source_path, const Place& place);

}  // namespace tunefarm::starter
