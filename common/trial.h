#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/assurance.h"
#include "common/value.h"

namespace tunefarm {

// How a trial ended. The numeric values are stored, so they must not change.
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

// What a campaign measures, and so which results can be compared.
struct Method {
  std::string objective = "time";  // the name of a built-in Objective
  bool cold_cache = false;
  // These two apply only to the tuning of layouts.
  bool keeps_entry_layouts = false;
  bool allows_fp16_accumulation = false;

  [[nodiscard]] bool is_by_time() const { return objective == "time"; }
  // Returns the suffix of the problem name under which results are stored, such as "@energy@cold". It is
  // empty for the default method.
  [[nodiscard]] std::string suffix() const;
};

// What a back end or a user's program measures beside the time, by name.
using Metrics = std::map<std::string, double>;
Metrics medians_of(const std::vector<Metrics>& samples);
// Formats metrics as "bytes=4096 error=1e-05".
std::string to_string(const Metrics& metrics);

// A median and the distribution-free 95% interval around it (the whole range, below six samples).
struct Timing {
  double time_ms = 0;
  double low_ms = 0;
  double high_ms = 0;
  std::vector<double> samples_ms;
  std::optional<double> energy_mj;
  std::optional<double> cost;  // what Objective::score() gives, where the objective is not time; above 0
  Metrics metrics;
  std::optional<double> clock_mhz;  // the device's clock at which the time holds, where it has a sensor

  // Returns the value by which variants are ranked. Lower is better.
  [[nodiscard]] double score() const { return cost.value_or(time_ms); }
};

// Stored records and bundles have 0 for a time, an energy or a cost that there is not.
inline std::optional<double> stored_figure(double stored) {
  return stored > 0 ? std::optional(stored) : std::nullopt;
}

// Stored records have 0 for a moment that is not known. An absent moment compares as earlier than any other.
inline std::optional<int64_t> stored_moment(int64_t stored) {
  return stored > 0 ? std::optional(stored) : std::nullopt;
}

// Formats a timing as "1.234 ms", or as "56.78 mJ in 1.234 ms".
std::string to_string(const Timing& timing);

// Returns the median of the samples with its 95% confidence interval. It needs at least one sample.
Timing summarize(std::vector<double> samples_ms);

// Summarizes the times of several timings, at least one, and takes the median of each of their other figures.
Timing median_timing(const std::vector<Timing>& timings);

// A time counts as far slower than another if it is this many times as long.
constexpr double kSlowFactor = 3;
// A long launch that takes this many times the cut-off is not repeated, and is its trial's only sample.
constexpr double kHopelessFactor = 1.5;

// What a simulated device knows of a trial.
struct Analysis {
  Config counters;
  std::string bottleneck;
  std::vector<std::string> findings;  // in words, the costliest first
  std::vector<Sizes> verified_sizes;  // those small enough to interpret
};

// A stretch of time, in microseconds of Unix time.
struct Period {
  int64_t from_us = 0;
  int64_t until_us = 0;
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

  // The index of the problem's launch whose kernel is missing, or does not accept its arguments.
  std::optional<uint32_t> misfit_launch;

  double compile_ms = 0;
  std::optional<Period> timed;  // when the device was held for timing
  // The resource use that the compiler reports, such as "registers", and the state of the device during
  // timing, such as "temperature_c".
  Sizes resources;
  Sizes conditions;
  // The fields of a recorded trial that have no member here, as a JSON object.
  std::optional<std::string> extras;
  std::string worker;  // the worker that reported it
  std::optional<Analysis> analysis;

  std::optional<CheckRecord> check;      // of a finalist's check that passed
  std::optional<Sanitizing> sanitizing;  // of a sanitizer's run that found nothing
  bool awaits_sanitizer = false;  // of a check that passed: the variant cannot win until it is sanitized
  bool is_timed_in_race = false;  // its time is a race's, which replaced the trial's own
  // These are of a wrong result. A hazard is a fault of the code, and so counts on every device.
  std::optional<Hazard> hazard;
  std::vector<WrongElement> wrong_elements;  // the first few, which show whether two variants agree

  [[nodiscard]] bool ok() const { return status == Status::kOk; }
  // Returns whether a limit tighter than the current one ended the trial, so it should be measured again.
  [[nodiscard]] bool ended_too_soon(const TimeLimits& limits, std::optional<double> best_ms) const;
};

// Returns a failed outcome. Long evidence is truncated.
Outcome failure(Status status, std::string evidence);

}  // namespace tunefarm
