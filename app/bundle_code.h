#pragma once

#include "app/export.h"
#include "choice/catalog.h"

namespace tunefarm::app {

// Compiles the variants that applications would choose, and adds them to the catalog. That is done for the
// architectures that were tuned and for those that the options name, at the sizes that were tuned, at
// those of the options, and at their neighbours. Does nothing for a back end whose driver is its compiler.
// Throws if a named architecture gets no code; for a tuned one, that is a warning.
void add_compiled_programs(Catalog& catalog, const ExportOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app
