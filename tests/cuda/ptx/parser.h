#pragma once

#include <string>
#include <string_view>

#include "tests/cuda/ptx/frame.h"

namespace standin::ptx {

struct Instruction {
  std::string name;  // with its modifiers
  Term guard{.value = 1};
  bool guard_is_negated = false;
  Action action;      // none for a branch
  size_t target = 0;  // of a branch
};
using Statement = std::vector<Instruction>;

// The running kernel fails at whatever is not emulated. Registers and labels belong to one statement.
Statement parse(std::string_view source, std::string_view constraints);

}  // namespace standin::ptx
