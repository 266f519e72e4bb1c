#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "worker/sandbox/confine.h"

namespace tunefarm {

// From now on, writes a line to standard error for each path that this process opens, that exists, and that
// the sandbox denies. Landlock itself tells only the system's audit log. Does nothing where seccomp cannot
// report.
void report_denials(const Confinement& confinement);

// Returns the paths that such lines name in a runner's log, each once.
std::vector<std::string> denied_paths_in(std::string_view log);

}  // namespace tunefarm
