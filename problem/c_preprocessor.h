#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tunefarm {

// Returns the tokens that a compiler may see of the text, with macros expanded. `may_be_predefined` names the
// macros that only the compiler knows. Where a condition depends on one, all of its branches are kept, and
// the use of a macro that such a branch defines becomes "?". Returns nothing if the text includes a file, or
// expands to too much.
std::optional<std::vector<std::string>> preprocessed(
    std::string_view text, const std::function<bool(const std::string&)>& may_be_predefined);

}  // namespace tunefarm
