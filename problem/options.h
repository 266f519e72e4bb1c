#pragma once

#include <string_view>

#include "common/error.h"

namespace tunefarm {

// Refuses compiler options that name a file or a folder, which would be one of the worker's machine.
class OptionCheck {
 public:
  // Takes a problem's options in their order, since "-D" may have its macro in the next. Throws InputError.
  void add(std::string_view option, const Place& place);

 private:
  bool macro_follows_ = false;
  bool in_quotes_ = false;
};

}  // namespace tunefarm
