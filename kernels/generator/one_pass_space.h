#pragma once

#include "kernels/generator/draft.h"

// How the one-pass family shares a row out among work-items.
namespace tunefarm::kernels {

Draft::Space one_pass_space(const Draft& draft);

// Expressions of the problem file. They follow the row's length, so that one variant suits all lengths.
struct RowSharing {
  std::string team;        // the items that share a row: a power of two
  std::string items;       // in a group: whole teams
  std::string slots;       // the vectors that an item works on at once
  std::string full_slots;  // how many of them lie inside the row for every item
  std::string has_rest;    // whether a part of the row may not be held
};
// Returns the sharing of a row of `length`, of which `held_values` values are in registers at once.
RowSharing row_sharing(const Draft& draft, const std::string& length, size_t held_values);

}  // namespace tunefarm::kernels
