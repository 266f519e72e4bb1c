#pragma once

#include <filesystem>
#include <memory>

#include "common/wire/convert.h"
#include "worker/discovery.h"
#include "worker/executor.h"

namespace tunefarm::cli {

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
    Timing ratio;  // of their scores within each round, after over before
  };

  CompareDevice(const ChosenDevice& device, const std::filesystem::path& data_dir, TimeLimits limits)
      : descriptor_(device.descriptor), executor_(device.spec, data_dir), limits_(limits) {}

  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_; }

  // As a finalist is checked: at its size, and at the problem's sizes to verify at.
  Outcome check(const Variant& variant);
  Outcome measure(const Variant& variant);
  // Times the two in turns, until their ratio is known to lie within `threshold` of 1 or beyond it, or a
  // limit of rounds or time is reached. Nothing where either fails.
  std::optional<Race> race(const Variant& before, const Variant& after, double threshold);

 private:
  Outcome perform(wire::Task::Kind kind, const Variant& variant, const std::vector<Sizes>& sizes);

  Descriptor descriptor_;
  Executor executor_;
  TimeLimits limits_;
};

}  // namespace tunefarm::cli
