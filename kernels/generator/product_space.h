#pragma once

#include "kernels/generator/draft.h"

// The search spaces of matrix products. All products of a problem share one.
namespace tunefarm::kernels {

// The types of a product's factors: that of the result's rows, and that of its columns.
struct FactorTypes {
  ElementType a;
  ElementType b;

  bool operator==(const FactorTypes&) const = default;
};
// Returns the types of the factors, if they are the same in all products and tensor cores may multiply them.
std::optional<FactorTypes> tensor_core_types(const Draft& draft);

// Returns an expression for the bytes of local memory that the tiled kernel uses.
std::string staged_bytes(const Draft& draft);

// Returns the constraints of the tiled kernel. They are waived where the expression `unless` holds, which
// selects another kernel.
std::vector<std::string> tiled_constraints(const Draft& draft, const std::optional<std::string>& unless);

// Returns the search space for OpenCL, in which PACKED selects the packed kernel over the tiled one.
// `needs_panels` makes the starting configurations for CPUs pack A as well as B.
Draft::Space opencl_space(const Draft& draft, bool needs_panels);
// Returns the search space of the tiled kernel on CUDA. Its constraints are waived where `unless` holds.
Draft::Space cuda_space(const Draft& draft, const std::optional<std::string>& unless = std::nullopt);

}  // namespace tunefarm::kernels
