#pragma once

#include "common/text.h"
#include "common/trial.h"

// The outcomes of a SANITIZE task that finds nothing.
namespace tunefarm {

// `how` names the tool and the size.
inline Outcome sanitized(std::string how) {
  return {.sanitizing = Sanitizing{.has_run = true, .remark = std::move(how)}};
}

// Keeps only the first line of the reason, as it is shown in one.
inline Outcome unsanitized(const std::string& why) {
  constexpr size_t kMaxBytes = 300;
  return {.sanitizing = Sanitizing{.has_run = false,
                                   .remark = printable(why.substr(0, std::min(why.find('\n'), kMaxBytes)))}};
}

}  // namespace tunefarm
