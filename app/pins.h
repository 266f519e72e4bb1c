#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "app/device_options.h"
#include "app/reporter.h"
#include "app/store_options.h"

namespace tunefarm::app {

// The options of `pin` and `unpin`.
struct PinOptions {
  std::string name;
  DeviceOptions device;
  std::vector<std::string> sizes;
  std::vector<std::string> settings;
  bool all_sizes = false;
  StoreOptions store;
};

struct PinChange {
  enum class Kind : uint8_t { kPinned, kUnpinned };

  Kind kind;
  std::vector<Pin> pins;
};

// Pins today's answer, with the options' changes. It replaces the model's pin for the same sizes.
PinChange add_pin(const PinOptions& options, const Reporter& reporter);
// Withdraws a model's pins at the sizes that the options select. Throws if it has none there.
PinChange remove_pins(const PinOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app
