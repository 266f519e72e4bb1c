#pragma once

#include <string>
#include <vector>

#include "choice/catalog.h"
#include "common/backend_traits.h"

namespace tunefarm {

// Returns whether it has a kernel whose launches a header can describe.
inline bool is_launchable(const Catalog& catalog) {
  return catalog.problem && !catalog.problem->launches.empty() &&
         backend_has(catalog.problem->backend, Capability::kCHeader);
}

// A header for C99 and C++ that chooses as an application's chain does; docs/export.md describes it. The
// catalogs must be launchable, and have their measurements. Throws InputError.
std::string write_c_header(const std::vector<Catalog>& catalogs);

}  // namespace tunefarm
