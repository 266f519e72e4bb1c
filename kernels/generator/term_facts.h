#pragma once

#include <set>

#include "kernels/generator/steps.h"

// What the form of a program's terms shows about their values. Tolerances and inputs are chosen with it.
namespace tunefarm::kernels {

// Returns whether two parts of one statement are equal, also where each has temporaries of its own.
bool have_same_value(const std::vector<Step>& steps, const Term& one, const Term& other);

// Returns whether the terms of the total `step` get independent random signs from inputs of either sign.
bool has_random_signs(const Program& program, const Step& step, const Term& body);

// Returns the operands from which a row's maximum is taken away before an exponential. A program does that to
// be right for values of any size.
std::set<std::string> operands_guarded_by_maximum(const std::vector<Step>& steps);

}  // namespace tunefarm::kernels
