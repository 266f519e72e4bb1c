#pragma once

#include <stdexcept>

#include "kernels/language/program.h"

// Shape checking and inference for each operation. The functions throw ShapeError, to which the parser adds
// the place.
namespace tunefarm::kernels {

class ShapeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Returns the node for an operation on `arguments`. Compound operations, such as norms and matrix-vector
// products, are rewritten as elementwise operations and reductions. `fold` is used only by the reduce
// functions.
Node apply_operation(const Operation& operation, std::vector<Node> arguments, Fold fold = Fold::kSum);
// Returns the node for repmat: `down` by `across` copies of `tile`. A vector counts as a column.
Node repeated(Node tile, const Extent& down, const Extent& across);

}  // namespace tunefarm::kernels
