#pragma once

#include <optional>
#include <string>

#include "app/reporter.h"
#include "app/store_options.h"
#include "common/backend_traits.h"
#include "worker/probe/probe.h"

namespace tunefarm::app {

struct ProbeOptions {
  std::string device = default_backend().name;
  std::optional<std::string> output;
  StoreOptions store;
};

struct Probed {
  Descriptor device;
  probe::Findings findings;
  sim::Gpu gpu;
  std::string file;  // the options' output, or else the device file in the data folder
  std::string file_contents;
};

// Measures a device, and keeps its device file in the data folder. The caller writes the options' output, so
// that it can show the findings even if that fails.
Probed probe_device(const ProbeOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app
