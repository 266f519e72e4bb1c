#pragma once

#include <algorithm>

#include "kernels/generator/draft.h"

// The kernel families. Each adds a pack's source code, launches and search space to a draft.
namespace tunefarm::kernels {

// Returns whether the step loops over elements, as every step does except arithmetic on scalars.
inline bool has_loops(const Step& step) {
  return step.kind != Step::Kind::kTotal || !step.reductions.empty();
}

// Returns the step that defines the pack's loops: the first that has loops, or else the first.
inline const Step& leader_of(const Pack& pack) {
  const auto found = std::ranges::find_if(pack, has_loops);
  return found != pack.end() ? *found : pack[0];
}

// Returns whether the step builds a diagonal matrix.
inline bool has_diagonal(const Step& step) {
  bool found = false;
  Step::each_term(step, [&](const Term& term) { found = found || term.kind == Term::Kind::kOnDiagonal; });
  return found;
}

// Returns the first matrix element that a map reads transposed, relative to its target's memory order.
// Returns null if there is none, if the step is not a map, or if it builds a diagonal matrix.
const Element* transposed_in(const Step& step);

// Adds kernels for elementwise maps, reductions to a scalar and arithmetic on scalars.
void add_stream(Draft& draft, const Pack& pack, size_t number);
// Adds a kernel for reductions along a matrix's contiguous dimension, such as a row-major A * x.
void add_rows(Draft& draft, const Pack& pack, size_t number);
// Adds kernels for reductions along a matrix's strided dimension, such as a row-major x * A.
void add_columns(Draft& draft, const Pack& pack, size_t number);
// Adds a kernel that reduces each row and uses the results on that row, which it reads once.
void add_one_pass(Draft& draft, const Pack& pack, size_t number);
// Returns whether such a kernel has been added.
inline bool has_one_pass(const Draft& draft) { return draft.spaces.contains("one_pass"); }
// Adds kernels for a matrix product.
void add_product(Draft& draft, const Pack& pack, size_t number);
// Adds a kernel for a map that transposes a matrix. transposed_in() must find one in the pack's step.
void add_transposition(Draft& draft, const Pack& pack, size_t number);
// Adds the epilogue functions put_one_N() and put_vector_N(). They take the step's one result, as a scalar or
// as a vector of `width`, compute the rest of the statement and store it.
void add_put(Draft& draft, PackWriter& writer, const Step& step, const std::string& width,
             const std::string& store);
// Adds a simple, untuned kernel for one step, against which the tuned kernels are verified.
void add_reference(Draft& draft, const Step& step, size_t number);

}  // namespace tunefarm::kernels
