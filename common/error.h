#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace tunefarm {

// A location in the user's input.
struct Place {
  std::string file;
  std::optional<int> line = std::nullopt;  // none for a whole file, or a flag
};

// A mistake in what the user gave us. Commands exit with 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  InputError(const Place& place, const std::string& cause);
};

// Returns the message "unknown KIND 'name'", followed by the nearest known name. If none is near and the
// known names are few, it lists them instead.
std::string unknown_name(const std::string& kind, const std::string& name,
                         const std::vector<std::string>& known);

}  // namespace tunefarm
