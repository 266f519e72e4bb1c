#pragma once

#include <string>

#include "common/element.h"
#include "problem/files.h"

namespace tunefarm {

// A file with this ending holds an expression that gives each element from its index `i`. It stands for an
// array of any length, which is then made only where a kernel needs it.
constexpr std::string_view kFormulaEnding = ".formula";

// A buffer's contents, as a .npy file or a formula gives them.
struct ArrayFile {
  std::string_view contents;
  std::string path;
  ElementType type;
  size_t count;
  Place named_at;

  // Returns the elements. Throws InputError unless there are `count` numbers that the type can hold.
  [[nodiscard]] std::string elements() const;
  // Throws as elements() would, but of a formula it tries only the first and the last element.
  void check() const;
};

}  // namespace tunefarm
