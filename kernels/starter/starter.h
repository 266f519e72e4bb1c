#pragma once

#include <string>

#include "kernels/starter/reading.h"

namespace tunefarm::starter {

struct Starter {
  std::string text;
  std::string kernel;
  std::vector<std::string> parameters;
};

// A commented problem file for one kernel of the source, which it names as `source_path`. Without a `kernel`,
// it takes the first that is no reference. Throws InputError, at `place`.
Starter starter_for(const Reading& reading, const std::string& kernel, const std::string& source_path,
                    const Place& place);

}  // namespace tunefarm::starter
