#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/run_log.h"

namespace tunefarm {

// One configuration that workers time again and again, and what that tells of the trials in between. Like the
// run_log, it is what a run's log adds up to. docs/measuring.md has the rules.
class DriftMonitor {
 public:
  struct Verdict {
    std::vector<size_t> to_repeat;   // a slow spell may be why they lost
    std::vector<size_t> contenders;  // noise or a slow host device may be why; the most likely first
    std::set<std::string> slow_host_devices;
  };

  // After the run_log.
  void apply(const wire::LogEntry& entry, const RunLog& run_log);

  [[nodiscard]] std::optional<size_t> trial() const { return trial_; }
  // Whether the host device has worked so long since its last reading that another costs little.
  [[nodiscard]] bool is_due(const std::string& host_device) const;
  // The longest that it takes on that host device outside a slow spell; nothing while the readings are few.
  [[nodiscard]] std::optional<double> max_quiet_ms(const std::string& host_device) const;
  const Verdict& verdict(const RunLog& run_log);

 private:
  struct Reading {
    size_t trial;  // that was the canary
    double time_ms;
  };
  struct HostDevice {
    std::vector<Reading> readings;
    double unread_ms = 0;
  };
  // When, and where, a trial was last timed.
  struct Moment {
    const HostDevice* host_device = nullptr;
    uint32_t readings = 0;  // up to and with its own
    uint32_t repeats = 0;
    bool has_own_reading = false;
  };
  // Of each host device's readings: their ratios to the whole class's usual time.
  using Slowdowns = std::map<const HostDevice*, std::vector<double>>;

  [[nodiscard]] Slowdowns slowdowns(const RunLog& run_log) const;
  [[nodiscard]] Verdict judge(const RunLog& run_log) const;

  std::optional<size_t> trial_;
  double trial_ms_ = 0;
  std::map<std::string, HostDevice> host_devices_;
  std::vector<Moment> moments_;  // by trial
  size_t readings_ = 0;
  size_t repeats_ = 0;
  std::optional<Verdict> verdict_;
};

}  // namespace tunefarm
