#pragma once

#include <string>
#include <vector>

#include "problem/plan.h"

// The sets of inputs, other than the usual one, on which variants are checked.
namespace tunefarm {

// Returns the word by which a CheckRecord lists them, such as "larger".
const char* to_string(Inputs inputs);
// Returns how the evidence of a failure on them begins. It is empty for the usual inputs.
std::string evidence_prefix(Inputs inputs);
// Returns the inputs that a failure's evidence names.
Inputs inputs_named_in(const std::string& evidence);

// Returns whether the problem has such inputs: they differ from the usual ones, and their outputs can be
// known.
bool has_inputs(const Problem& problem, Inputs inputs);
// Returns whether the buffer's contents among such inputs differ from its usual ones.
bool is_varied(const Problem& problem, const Argument& buffer, Inputs inputs);
// Returns whether contents that the user gave are varied. They may have a structure that the variants rely
// on.
bool varies_files(const Problem& problem);

// Returns the plan with its buffers' contents, expected files and tolerances set for these inputs.
Plan with_inputs(Plan plan, const Problem& problem, const Sizes& sizes, Inputs inputs);

}  // namespace tunefarm
