#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/device_options.h"
#include "app/option_values.h"
#include "app/reporter.h"
#include "app/store_options.h"
#include "choice/padding.h"

namespace tunefarm::app {

struct BestOptions {
  std::string name;
  std::optional<std::string> problem;  // where `name` is a bundle
  DeviceOptions device;
  std::vector<std::string> sizes;
  std::vector<std::string> limits;
  MethodOptions method;
  bool portfolio = false;
  StoreOptions store;
};

struct Best {
  std::unique_ptr<const Catalog> catalog;  // the choice points into it
  Choice choice;
  std::optional<Padding> helpful_padding;  // where there is no answer, the padding that would give one
};

// Asks the fall-back chain what a device should run. The choice may lack an answer.
Best find_best(const BestOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app
