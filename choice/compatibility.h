#pragma once

#include <vector>

#include "choice/inquiry.h"

namespace tunefarm {

// Returns the configurations to try, in order, when nothing better is known: the problem's default, or else
// its first valid configuration; then the first trials that passed; then a few more valid configurations.
// None is known to have been wrong anywhere, or to have failed on this model. For any size, it joins the
// lists of a spread of sizes and limits. A configuration may be listed more than once.
// Any that were checked at derived sizes go before all others.
std::vector<Config> compatible_configs(const Inquiry& inquiry);

// Returns whether the configuration is the problem's baseline at its main size.
bool is_default(const Inquiry& inquiry, const Config& config);

}  // namespace tunefarm
