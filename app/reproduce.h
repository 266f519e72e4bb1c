#pragma once

#include <optional>
#include <string>

#include "app/reporter.h"
#include "app/store_options.h"
#include "common/trial.h"

namespace tunefarm::app {

struct ReproduceOptions {
  std::string trial;
  std::optional<std::string> output;
  StoreOptions store;
};

struct Reproduced {
  std::string trial;
  Status status;
  Config config;
  std::string folder;
};

// Writes a folder that shows a stored trial's failure without tunefarm.
Reproduced reproduce_trial(const ReproduceOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app
