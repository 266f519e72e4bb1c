#pragma once

#include <vector>

#include "choice/c_tables.h"
#include "choice/catalog.h"

namespace tunefarm {

// What the rest of a header must know of its decisions.
struct CDecisions {
  size_t group_count;
  std::vector<Value::List> variants;  // the settings of each, in the order of the problem's parameters
};

// Adds the table of decisions of every group of devices to a header's tables, for header/chooser.c to walk.
// The catalog must have its problem and its measurements. Throws InputError.
CDecisions add_decisions(const Catalog& catalog, CTables& tables);

}  // namespace tunefarm
