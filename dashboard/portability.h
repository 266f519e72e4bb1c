#pragma once

#include "choice/catalog.h"
#include "common/json_value.h"

namespace tunefarm::dashboard {

// Returns a matrix for each size that has several winners: each winner's score on each device, as a multiple
// of the score of that device's own winner. The catalog must have its measurements.
Json portability_of(const Catalog& catalog);

}  // namespace tunefarm::dashboard
