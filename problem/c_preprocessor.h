#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "problem/c_condition.h"

namespace tunefarm {

// Returns the tokens that a compiler may see of the text, with macros expanded. `may_be_predefined` names the
// macros that only the compiler knows. Where a condition depends on one, all of its branches are kept, and
// the use of a macro that such a branch defines becomes "?". Returns nothing if the text includes a file, or
// expands to too much.
std::optional<std::vector<std::string>> preprocessed(
    std::string_view text, const std::function<bool(const std::string&)>& may_be_predefined);

// What a compiler sees of a text at one choice of its open macros, and what the text asks of its caller.
struct Preprocessed {
  // Open macros keep their names here, unless they are pasted. "#pragma unroll N" becomes "_Pragma ( N )".
  std::vector<std::string> tokens;
  // The conditions of each live #if and of all its #elif. Only open and undefined macros still have names.
  std::vector<std::vector<std::string>> conditions;
  std::vector<std::string> asked_for;  // the macros that #ifdef or `defined` found undefined
  MacroValues defaults;                // the values that the text then gave such macros, as under #ifndef
  bool has_error = false;              // an #error was reached
  bool has_include = false;            // an #include was reached, and passed over
  size_t steps = 0;                    // a measure of the time that this took
};

// Preprocesses a text for which the caller defines the `open` macros. A condition that cannot be evaluated
// counts as true. Returns nothing if the text expands to too much.
std::optional<Preprocessed> preprocessed_with(std::string_view text, const MacroValues& open);

}  // namespace tunefarm
