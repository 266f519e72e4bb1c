#pragma once

#include <set>
#include <string>
#include <vector>

#include "problem/source.h"

namespace tunefarm::opencl {

// Several variants of a source as one program, so that the compiler reads its own headers once. The names at
// file scope get a suffix for each. It finds them by their looks: one that it misses is defined twice, and
// fails the build.
class CombinedSource {
 public:
  explicit CombinedSource(const Source& source);

  // False where one variant could change how the next is compiled.
  [[nodiscard]] bool is_possible() const { return is_possible_; }
  // Each variant is given as its #define lines.
  [[nodiscard]] std::string text_of(const std::vector<std::string>& variants) const;
  static std::string suffix_of(size_t variant);

 private:
  std::string text_;
  std::set<std::string> macros_;  // that it defines or removes
  std::set<std::string> names_;
  bool is_possible_ = true;
};

}  // namespace tunefarm::opencl
