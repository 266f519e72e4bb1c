#pragma once

#include <string_view>

#include "common/error.h"

namespace tunefarm {

// Refuses compiler options that name a file or a folder, since the path would refer to the worker's machine.
class OptionCheck {
 public:
  // Checks the next option. Options must be added in order, since "-D" may have its macro in the following
  // one. Throws InputError.
  void add(std::string_view option, const Place& place);

 private:
  bool macro_follows_ = false;
  bool in_quotes_ = false;
};

}  // namespace tunefarm
