#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/value.h"

namespace tunefarm {

// The numbers are stored.
enum class Status : uint8_t {
  kOk = 1,
  kWrongResult,
  kCompileError,
  kOverLimits,
  kLaunchError,
  kCrash,
  kTimeout
};

const char* to_string(Status status);

struct TimeLimits {
  double compile_s = 60;
  double launch_s = 10;
};

// The numbers are stored.
enum class Objective : uint8_t { kTime, kEnergy, kEnergyDelay };
// "time", "energy" and "edp"
const std::vector<std::string>& objective_names();

// What a campaign measures, and so which results can be compared.
struct Method {
  Objective objective = Objective::kTime;
  bool cold_cache = false;
  // Of layouts.
  bool keeps_entry_layouts = false;
  bool allows_fp16_accumulation = false;

  [[nodiscard]] bool needs_energy() const { return objective != Objective::kTime; }
  // "@energy@cold". Results are kept under their problem's name with this; the usual method has none.
  [[nodiscard]] std::string suffix() const;
};

// What a user's program reports beside its time.
using Metrics = std::map<std::string, double>;
Metrics medians_of(const std::vector<Metrics>& samples);
// "bytes=4096 error=1e-05"
std::string to_string(const Metrics& metrics);

// A median and the distribution-free 95% interval around it (the whole range, below six samples).
struct Timing {
  double time_ms = 0;
  double low_ms = 0;
  double high_ms = 0;
  std::vector<double> samples_ms;
  // Both are 0 where the objective is time.
  double energy_mj = 0;
  double cost = 0;  // the objective: mJ, mJ times ms, or what cost_of_objective() makes of a metric
  Metrics metrics;

  // What variants are ranked by; less is better.
  [[nodiscard]] double score() const { return cost > 0 ? cost : time_ms; }
  void set_power(double watts, Objective objective);
};

// "1.234 ms", or "56.78 mJ in 1.234 ms"
std::string to_string(const Timing& timing);

// Needs at least one sample.
Timing summarize(std::vector<double> samples_ms);

// A time is far from another where it is this many times as long.
constexpr double kSlowFactor = 3;
// A long launch that takes this many times the cut-off is its trial's only sample.
constexpr double kHopelessFactor = 1.5;

// What a simulated device knows of a trial.
struct Analysis {
  Config counters;
  std::string bottleneck;
  std::vector<std::string> findings;  // in words, the costliest first
  std::vector<Sizes> verified_sizes;  // that were small enough to interpret
};

// What became of one configuration.
struct Outcome {
  Status status = Status::kOk;
  std::optional<Timing> timing;
  std::string evidence;  // of a failure

  // The limit that ended the measurement, if one did.
  std::optional<double> cutoff_ms;
  std::optional<double> compile_limit_s;
  std::optional<double> launch_limit_s;

  // The launch of the problem whose kernel is missing, or does not take its arguments.
  std::optional<uint32_t> misfit_launch;

  double compile_ms = 0;
  // When the device was held for timing, in microseconds of Unix time.
  int64_t timed_from_us = 0;
  int64_t timed_until_us = 0;
  // What the compiler says that it takes, such as "registers", and how the device was, such as
  // "temperature_c".
  Sizes resources;
  Sizes conditions;
  // Of a recorded trial: the fields that we have no place for, as a JSON object.
  std::string extras;
  std::string worker;  // that reported it
  std::optional<Analysis> analysis;

  [[nodiscard]] bool ok() const { return status == Status::kOk; }
  // Whether the limit that ended it was tighter than today's, so that it should be measured again.
  [[nodiscard]] bool ended_too_soon(const TimeLimits& limits, std::optional<double> best_ms) const;
};

// Long evidence is cut to a bounded size.
Outcome failure(Status status, std::string evidence);

}  // namespace tunefarm
