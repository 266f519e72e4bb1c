#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/expression/expression.h"

// Writes, reads and evaluates the conditions on the sizes that a table of decisions has.
namespace tunefarm::decisions {

// Parses a condition. Returns nothing if it is no expression, or has a name that `sizes` lacks.
std::optional<Expression> parse_condition(const std::string& text, const Sizes& sizes);

// Returns whether the condition holds. As in an exported header, one that cannot be evaluated does not.
bool is_met_at(const Expression& condition, const Sizes& sizes);

// Returns the text of a condition that holds at these sizes only, such as "(m == 64 and n == 4096)".
std::string exactly_at(const Sizes& sizes);

// Returns the text of a condition that holds at the sizes which are no more awkward than these. Each of them
// is no smaller, and is divisible by every power of two that divides the given one.
std::string no_more_awkward_than(const Sizes& sizes);

// Returns a condition that holds where one of the alternatives does. Returns nothing if there are none, or
// they make no condition on `sizes`, as where a size is named as a keyword.
std::optional<Expression> one_of(const std::vector<std::string>& alternatives, const Sizes& sizes);

}  // namespace tunefarm::decisions
