#pragma once

#include <vector>

#include "choice/inquiry.h"

namespace tunefarm {

// What to run where nothing better is known, in the order in which to try it: the problem's default, or else
// its first valid configuration; the trials that passed first; a few more valid ones. None is known to have
// been wrong anywhere, or to have failed on this model.
std::vector<Config> compatible_configs(const Inquiry& inquiry);

}  // namespace tunefarm
