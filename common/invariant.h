#pragma once

#include <stdexcept>
#include <string>

namespace tunefarm {

// Throws std::logic_error if an invariant does not hold. That means a bug, so do not use it to reject input.
inline void ensure(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(std::string("a bug in tunefarm: it is not true that ") + invariant);
}

}  // namespace tunefarm
