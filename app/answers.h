#pragma once

#include <string>
#include <vector>

#include "app/reporter.h"
#include "app/store_options.h"
#include "db/store.h"

namespace tunefarm::app {

// Writes a bundle for each of these problems that is a Triton kernel, as answers/NAME.json in the data
// folder. A program that serves the kernel reads that file, and so needs no server. Does nothing if the
// options name another store than the folder's. A failure is only a warning, as the store has the results.
void renew_answers(const StoreOptions& options, StoreReader& store, const std::vector<std::string>& names,
                   const Reporter& reporter);

// Does the same for all problems, and removes the files of those that the store no longer has.
void renew_all_answers(const StoreOptions& options, StoreReader& store, const Reporter& reporter);

}  // namespace tunefarm::app
