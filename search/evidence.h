#pragma once

#include <limits>
#include <optional>

#include "common/trial.h"

namespace tunefarm {

// The time that a strategy observes for a trial that failed.
constexpr double kFailedTime = std::numeric_limits<double>::infinity();

// Names a trial of a sweep. Each size numbers its own trials from 0.
struct TrialId {
  size_t size;  // an index into the sweep's sizes
  size_t trial;

  bool operator==(const TrialId&) const = default;
};

// The first result of a trial, as a search sees it.
struct Observation {
  Status status = Status::kOk;
  double score = kFailedTime;        // lower is better
  double time_ms = 0;                // of one run, if it passed
  std::optional<double> compile_ms;  // nothing where the device's compile times must not steer a search
  Sizes resources;                   // what the compiler reported, such as "registers"
};

// What a campaign's log knows of its trials.
class Evidence {
 public:
  virtual ~Evidence() = default;
  // Returns null while the trial has no result.
  [[nodiscard]] virtual const Observation* result_of(TrialId trial) const = 0;
  // Returns a time that the compile of a trial without a result is known to pass. Its result's `compile_ms`
  // will be no less.
  [[nodiscard]] virtual double compiles_for_over_ms(TrialId trial) const = 0;
};

}  // namespace tunefarm
