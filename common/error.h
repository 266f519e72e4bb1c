#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace tunefarm {

// Where something was written. Line 0 means the file, or a flag, as a whole.
struct Place {
  std::string file;
  int line = 0;
};

// A mistake in what the user gave us. Commands exit with 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  InputError(const Place& place, const std::string& cause);
};

// "unknown KIND 'name'", followed by the nearest known name or, where none is near, by the known ones.
std::string unknown_name(const std::string& kind, const std::string& name,
                         const std::vector<std::string>& known);

}  // namespace tunefarm
