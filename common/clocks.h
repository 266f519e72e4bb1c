#pragma once

#include <optional>
#include <vector>

// How times follow the clock of a device that slows under its own load.
namespace tunefarm {

// A time, and the clock of the device's cores at which it was taken.
struct ClockedTime {
  double time_ms;
  double clock_mhz;
};

// Estimates the exponent by which times follow the clock: 1 where the cores limit a kernel, and 0 where its
// memory does. Each series holds times of one configuration. Returns nothing if none has times at different
// clocks.
std::optional<double> clock_exponent_of(std::vector<std::vector<ClockedTime>> series);

// Returns what the time would have been at another clock.
double time_at_clock(const ClockedTime& taken, double clock_mhz, double exponent);

}  // namespace tunefarm
