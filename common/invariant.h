#pragma once

#include <stdexcept>
#include <string>

namespace tunefarm {

// Throws std::logic_error where something that the code relies on does not hold. That is a bug, so it is no
// way to refuse input.
inline void ensure(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(std::string("a bug in tunefarm: it is not true that ") + invariant);
}

}  // namespace tunefarm
