#pragma once

#include <set>

#include "coordinator/run/trial_source.h"

namespace tunefarm {

// Ends a search whose problem file gives a kernel the wrong arguments. Macros can change a kernel's
// signature, so a launch that does not fit is the file's mistake only if it has fitted no earlier trial;
// otherwise it is that one variant's failure.
class SignatureCheck {
 public:
  // Looks at the results that have come in since the last call, in their order of proposal. Throws
  // InputError.
  void examine(const RunSetup& setup, const TrialSource& source, const RunLog& results);

 private:
  size_t examined_ = 0;
  std::set<size_t> launches_that_fit_;
};

}  // namespace tunefarm
