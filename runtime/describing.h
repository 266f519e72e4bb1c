#pragma once

#include "choice/catalog.h"
#include "common/json_value.h"

// What the bindings of other languages ask of a bundle. runtime_binding.h has the members of the JSON.
namespace tunefarm::runtime {

// Returns what an application must give to launch the problem at these sizes.
Json interface_of(const Problem& problem, const Sizes& sizes);

// Returns what `tunefarm best --json` would. Throws Error for a bad question, and where nothing answers.
Json best_in(const Catalog& catalog, const Json& question);

}  // namespace tunefarm::runtime
