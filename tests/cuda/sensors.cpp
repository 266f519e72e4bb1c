#include "tests/cuda/sensors.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "tests/cuda/folder.h"
#include "tests/cuda/kernel_calls.h"

namespace standin {
namespace {

constexpr double kIdleWatts = 50;
constexpr double kThrottledSlowdown = 3;
// Bridges the gaps between the launches of a loop, which are long on a busy host.
constexpr double kLingerMs = 20;

double wall_ms() { return static_cast<double>(standin_nanoseconds()) / 1e6; }

struct EnergyMeter {
  double time_ms = wall_ms();
  double millijoules = kIdleWatts * time_ms;  // the counter does not start with the process
  double shown_millijoules = millijoules;
  double busy_until_ms = 0;
  double busy_watts = kIdleWatts;

  void integrate_to(double end_ms) {
    const double busy_ms = std::clamp(busy_until_ms, time_ms, end_ms) - time_ms;
    millijoules += busy_ms * busy_watts + (end_ms - time_ms - busy_ms) * kIdleWatts;
    time_ms = end_ms;
  }

  void catch_up() {
    const double now_ms = wall_ms();
    const double step_ms = number_setting("STANDIN_ENERGY_STEP_MS", 5);
    const double last_step_ms = step_ms > 0 ? now_ms - std::fmod(now_ms, step_ms) : now_ms;
    if (last_step_ms > time_ms) {
      integrate_to(last_step_ms);
      shown_millijoules = millijoules;
    }
    integrate_to(now_ms);
  }
};

struct Sensors {
  std::mutex mutex;
  std::map<int, EnergyMeter> meters;
  double intervals = 0;
  double timed_ms = 0;  // of all intervals together
  bool last_interval_lingers = false;
};
Sensors& sensors = *new Sensors;

double throttled_intervals() {
  return setting("STANDIN_THROTTLE") == "always" ? HUGE_VAL : number_setting("STANDIN_THROTTLE", 0);
}

// The cap sets in after a tenth of STANDIN_POWER_CAP_MS, and ends at the share that an H100 showed.
double clock_share() {
  constexpr double kCappedShare = 1290.0 / 1980;
  const double progress = sensors.timed_ms / number_setting("STANDIN_POWER_CAP_MS", HUGE_VAL);
  return std::lerp(1.0, kCappedShare, std::clamp((progress - 0.1) / 0.9, 0.0, 1.0));
}

}  // namespace

void note_kernel_start(int card) {
  const std::lock_guard lock(sensors.mutex);
  sensors.meters[card].catch_up();
  sensors.meters[card].busy_until_ms = HUGE_VAL;
}

void note_kernel_end(int card, std::optional<double> watts) {
  const std::lock_guard lock(sensors.mutex);
  EnergyMeter& meter = sensors.meters[card];
  meter.busy_watts = watts.value_or(meter.busy_watts);
  meter.catch_up();
  meter.busy_until_ms = meter.time_ms + kLingerMs;
}

void note_timed_work_queued() {
  const std::lock_guard lock(sensors.mutex);
  sensors.last_interval_lingers = false;
}

double note_interval(double interval_ms) {
  const std::lock_guard lock(sensors.mutex);
  const bool is_throttled = ++sensors.intervals <= throttled_intervals();
  sensors.last_interval_lingers |= is_throttled;
  sensors.timed_ms += interval_ms;
  const double capped_ms = interval_ms / std::pow(clock_share(), number_setting("STANDIN_CLOCK_EXPONENT", 1));
  return is_throttled ? kThrottledSlowdown * capped_ms : capped_ms;
}

}  // namespace standin

using standin::sensors;

bool standin_is_throttled() {
  const std::lock_guard lock(sensors.mutex);
  return sensors.intervals < standin::throttled_intervals() || sensors.last_interval_lingers;
}

double standin_clock_share() {
  const std::lock_guard lock(sensors.mutex);
  return standin::clock_share();
}

unsigned long long standin_millijoules(int card) {
  const std::lock_guard lock(sensors.mutex);
  sensors.meters[card].catch_up();
  return static_cast<unsigned long long>(sensors.meters[card].shown_millijoules);
}
