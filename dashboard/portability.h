#pragma once

#include "choice/catalog.h"
#include "common/json_value.h"

namespace tunefarm::dashboard {

// For each size that has several winners: what each costs on the other devices, as a multiple of their own.
// The catalog must have its measurements.
Json portability_of(const Catalog& catalog);

}  // namespace tunefarm::dashboard
