#pragma once

#include <set>
#include <string>
#include <vector>

#include "problem/source.h"

namespace tunefarm::opencl {

// Joins several variants of a source into one program, so that the compiler reads its own headers only once.
// Names at file scope get a suffix for each variant. They are found by a heuristic: a name that is missed is
// defined twice, and fails the build.
class CombinedSource {
 public:
  explicit CombinedSource(const Source& source);

  // Returns false if one variant could change how the next is compiled.
  [[nodiscard]] bool is_possible() const { return is_possible_; }
  // Returns the combined source. Each variant is given as its #define lines.
  [[nodiscard]] std::string text_of(const std::vector<std::string>& variants) const;
  static std::string suffix_of(size_t variant);

 private:
  std::string text_;
  std::set<std::string> macros_;  // the macros that the source defines or undefines
  std::set<std::string> names_;   // the names at file scope
  bool is_possible_ = true;
};

}  // namespace tunefarm::opencl
