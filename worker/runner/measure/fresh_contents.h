#pragma once

#include <string>
#include <string_view>

#include "backends/data/portable.h"
#include "problem/plan.h"

namespace tunefarm {

// Gives an input buffer contents that no run has seen, so that a variant gains nothing by remembering a
// result. Generated contents get a new seed. Those from a file are a window that slides over them and a tail
// of new elements, at the price of one copy. Either way every element changes, and so does a sum or a hash of
// them all.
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

  // The buffer must not be empty. Its `usual` contents are read only if they come from a file. The seed
  // should differ between processes, as a program may remember in a file.
  FreshContents(BoundArgument buffer, std::string_view usual, uint64_t seed);

  // This is for generated contents.
  data::Pattern next_pattern();
  // These two are for contents from a file.
  [[nodiscard]] std::string_view tail() const { return tail_; }
  Window next_window();

  // Returns the next contents of either kind, on the host.
  std::string next(std::string_view usual);

 private:
  BoundArgument buffer_;
  uint64_t seed_;
  uint64_t turns_ = 0;
  std::string tail_;
};

}  // namespace tunefarm
