#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/device_options.h"
#include "app/listing.h"
#include "app/reporter.h"
#include "app/store_options.h"

namespace tunefarm::app {

struct ProfilesOptions {
  std::optional<std::string> name;
  DeviceOptions device;
  std::optional<std::string> backend;
  std::vector<std::string> sizes;
  bool stale = false;
  bool history = false;
  StoreOptions store;
};

struct ProfileList {
  std::vector<Listed> profiles;
  std::vector<Portfolio> portfolios;
};

// Lists the stored profiles, pins and portfolios that the options select.
ProfileList find_profiles(const ProfilesOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app
