#pragma once

#include <string>
#include <vector>

#include "choice/catalog.h"
#include "common/backend_traits.h"

namespace tunefarm {

// Returns whether the catalog has a kernel whose launches a C header can describe.
inline bool is_launchable(const Catalog& catalog) {
  return catalog.problem && catalog.problem->kernel() &&
         backend_has(catalog.problem->backend(), Capability::kCHeader);
}

// Returns a header for C99 and C++ that chooses as an application's fall-back chain does; docs/export.md
// describes it. The catalogs must be launchable, and have their measurements. Throws InputError.
std::string write_c_header(const std::vector<Catalog>& catalogs);

}  // namespace tunefarm
