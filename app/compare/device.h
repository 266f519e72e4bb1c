#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "common/wire/convert.h"
#include "worker/supervisor/discovery.h"
#include "worker/supervisor/executor.h"

namespace tunefarm::app {

// A device of this machine on which `compare` checks and times given configurations. Nothing is stored.
class CompareDevice {
 public:
  // A configuration of a problem that was loaded at one size.
  struct Variant {
    const Problem& problem;
    Config config;
  };
  struct Race {
    Timing before;
    Timing after;
    Timing ratio;  // of the two scores within each round: after divided by before
  };

  CompareDevice(const ChosenDevice& device, const std::filesystem::path& data_dir, TimeLimits limits)
      : descriptor_(device.descriptor), executor_(device.spec, data_dir), limits_(limits) {}

  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_; }

  // Checks the variant like a finalist: at its own size, and at the problem's verification sizes.
  Outcome check(const Variant& variant);
  Outcome measure(const Variant& variant);
  // Times the two variants alternately, until their ratio is known to be within `threshold` of 1 or beyond
  // it, or a limit on rounds or time is reached. Returns nothing if either variant fails.
  std::optional<Race> race(const Variant& before, const Variant& after, double threshold);

 private:
  Outcome perform(wire::Task::Kind kind, const Variant& variant, const std::vector<Sizes>& sizes);

  Descriptor descriptor_;
  Executor executor_;
  TimeLimits limits_;
};

}  // namespace tunefarm::app
