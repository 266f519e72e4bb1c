#pragma once

#include <stdexcept>

#include "kernels/language/program.h"

// What each operation takes and gives. These throw ShapeError, for the parser to add the place.
namespace tunefarm::kernels {

class ShapeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// `fold` is that of a reduction.
Node apply_operation(const Operation& operation, std::vector<Node> arguments, Fold fold = Fold::kSum);
Node repeated(Node tile, const Extent& down, const Extent& across);

}  // namespace tunefarm::kernels
