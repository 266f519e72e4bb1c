#pragma once

#include <string>
#include <string_view>

#include "problem/plan.h"

namespace tunefarm {

// Gives an input buffer contents that no run has seen, at the price of one copy, so that a variant gains
// nothing by remembering a result. They are a window that slides over the usual contents and a tail of new
// elements. So every element changes, and so does a sum or a hash of them all. A permutation is rotated.
class FreshContents {
 public:
  // A window is `from_usual`, a range of the usual contents, followed by `from_tail`.
  struct Range {
    size_t offset = 0;
    size_t bytes = 0;
  };
  struct Window {
    Range from_usual;
    Range from_tail;
  };

  // The buffer must not be empty. The seed should differ between processes, as a program may remember in a
  // file.
  FreshContents(const BoundArgument& buffer, std::string_view usual, uint64_t seed);

  [[nodiscard]] std::string_view tail() const { return tail_; }
  Window next_window();
  // Returns the next window's contents.
  std::string next(std::string_view usual);

 private:
  size_t element_bytes_;
  size_t bytes_;
  std::string tail_;
  size_t shift_;  // in elements
};

}  // namespace tunefarm
