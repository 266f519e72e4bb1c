#pragma once

#include <algorithm>

#include "kernels/generator/draft.h"

// The families of kernels. Each adds a pack's source, launches and space to a draft.
namespace tunefarm::kernels {

// All but arithmetic on scalars.
inline bool has_loops(const Step& step) {
  return step.kind != Step::Kind::kTotal || !step.reductions.empty();
}

// The step whose loops are the pack's.
inline const Step& leader_of(const Pack& pack) {
  const auto found = std::ranges::find_if(pack, has_loops);
  return found != pack.end() ? *found : pack[0];
}

// The first matrix that a map reads across its memory; null where there is none.
const Element* turned_in(const Step& step);

void add_stream(Draft& draft, const Pack& pack, size_t number);
void add_rows(Draft& draft, const Pack& pack, size_t number);
void add_columns(Draft& draft, const Pack& pack, size_t number);
void add_product(Draft& draft, const Pack& pack, size_t number);
void add_turn(Draft& draft, const Pack& pack, size_t number);
// The functions put_one_N() and put_vector_N(), which take the step's one result.
void add_put(Draft& draft, PackWriter& writer, const Step& step, const std::string& width,
             const std::string& store);
// The plain way, for one step.
void add_reference(Draft& draft, const Step& step, size_t number);

}  // namespace tunefarm::kernels
