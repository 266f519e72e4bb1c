#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kernels/starter/indexing.h"
#include "kernels/starter/reading.h"

namespace tunefarm::starter {

// The launch that a kernel seems to be written for.
struct Grid {
  struct Axis {
    Polynomial extent;        // what the axis spans, such as a width
    Polynomial side;          // of the work-group
    Polynomial tile;          // how much of the extent one work-group covers
    bool is_guarded = false;  // the kernel itself compares its place with the extent

    [[nodiscard]] Polynomial groups() const { return extent * tile.inverse(); }
    [[nodiscard]] Polynomial items() const { return groups() * side; }
  };

  std::vector<Axis> axes;              // all of whose polynomials are single terms
  std::vector<std::string> new_sizes;  // extents for which the kernel has no argument
  std::vector<std::string> new_knobs;  // sides for which it has no macro

  [[nodiscard]] Polynomial volume_of(Polynomial Axis::*part) const;
  // Returns the largest value of an index in this launch, in sizes and knobs, or nothing if that is not
  // known.
  [[nodiscard]] std::optional<Polynomial> highest(Polynomial index, const Indexing& indexing,
                                                  Effort& effort) const;
};

// Guesses the launch from the kernel's attributes, guards and indices, and from names where those do not
// tell. `arguments` are the symbols of its integer arguments.
Grid guess_grid(const Indexing& indexing, const std::vector<std::string>& arguments,
                const std::vector<Knob>& knobs);

}  // namespace tunefarm::starter
