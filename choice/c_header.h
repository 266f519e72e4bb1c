#pragma once

#include <string>
#include <vector>

#include "choice/catalog.h"

namespace tunefarm {

// Whether it has a source that an application could launch with OpenCL.
inline bool is_launchable(const Catalog& catalog) {
  return catalog.problem && !catalog.problem->launches.empty() && catalog.problem->backend == "opencl";
}

// A header for C99 and C++ that chooses as an application's chain does; docs/export.md describes it. The
// catalogs must be launchable, and have their measurements. Throws InputError.
std::string write_c_header(const std::vector<Catalog>& catalogs);

}  // namespace tunefarm
