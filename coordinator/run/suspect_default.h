#pragma once

#include <optional>
#include <string>

#include "coordinator/run/deduplicator.h"

namespace tunefarm {

// Returns why the default configuration is the likely mistake of a search whose trials are done, if it is.
// That is so where it is the reference, and most of the programs that ran, three at least, are wrong in the
// same way.
std::optional<std::string> why_default_is_suspect(const RunSetup& setup, const TrialSource& source,
                                                  const RunLog& results, const Deduplicator& duplicates);

}  // namespace tunefarm
