#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/run_log.h"

namespace tunefarm {

// Detects interference and drift from the canary, a configuration that workers time again and again, and
// infers which of the trials in between were timed unfairly. Each time of the canary is a "reading". Like
// RunLog, its state derives only from the run's log. docs/measuring.md has the rules.
class DriftMonitor {
 public:
  struct Verdict {
    std::vector<size_t> to_repeat;   // trials that may have lost because of interference
    std::vector<size_t> contenders;  // may have lost to noise or a slow clock or device; the likeliest first
    std::set<std::string> slow_host_devices;
  };

  // Applies a log entry, which `run_log` must have applied already.
  void apply(const wire::LogEntry& entry, const RunLog& run_log);

  // Returns the trial that is the canary, or nothing while no trial has passed.
  [[nodiscard]] std::optional<size_t> trial() const { return trial_; }
  // Whether the host device has worked so long since its last reading that another costs little.
  [[nodiscard]] bool is_due(const std::string& host_device) const;
  // Returns the canary's maximum time on that host device without interference, or nothing while there are
  // too few readings.
  [[nodiscard]] std::optional<double> max_quiet_ms(const std::string& host_device) const;
  // Returns the verdict, which is valid until the next apply(). It is empty while there are too few readings.
  [[nodiscard]] const Verdict& verdict(const RunLog& run_log) const;

 private:
  struct Reading {
    size_t trial;  // the canary at that time
    double time_ms;
    std::optional<double> clock_mhz;  // that of the trial which it preceded
  };
  struct HostDevice {
    std::vector<Reading> readings;
    double unread_ms = 0;             // time spent compiling and sampling since the last reading
    std::optional<double> clock_mhz;  // at its latest trial
  };
  // When, and where, a trial was last timed.
  struct Moment {
    const HostDevice* host_device = nullptr;
    uint32_t readings = 0;  // the host device's number of readings, including the trial's own
    uint32_t repeats = 0;
    bool has_own_reading = false;
    std::optional<float> clock_mhz;
  };
  // Converts times to the highest clock that was seen, by how the canary follows the clock.
  struct ClockScale {
    double top_mhz = 0;
    double exponent = 0;

    [[nodiscard]] double at_top(double time_ms, std::optional<double> clock_mhz) const;
  };
  // Each host device's readings, divided by the canary's usual time on the whole device class.
  using Slowdowns = std::map<const HostDevice*, std::vector<double>>;

  [[nodiscard]] ClockScale clock_scale() const;
  [[nodiscard]] std::optional<double> clock_of(size_t trial) const;
  [[nodiscard]] Slowdowns slowdowns(const RunLog& run_log, const ClockScale& scale) const;
  [[nodiscard]] Verdict judge(const RunLog& run_log) const;

  std::optional<size_t> trial_;
  double trial_ms_ = 0;
  std::map<std::string, HostDevice> host_devices_;
  std::vector<Moment> moments_;  // by trial
  size_t readings_ = 0;
  size_t repeats_ = 0;
  mutable std::optional<Verdict> verdict_;  // caches what verdict() returns
};

}  // namespace tunefarm
