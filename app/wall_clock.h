#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/wire/records.pb.h"

namespace tunefarm::app {

// A breakdown of a `tune`'s wall-clock time. The parts add up to the total.
struct WallClock {
  struct Part {
    const char* name;
    const char* meaning;
    double seconds;
  };

  std::vector<Part> parts;
  double total_s;
  size_t workers;
  uint64_t samples;
  std::optional<double> compilers_busy;  // the share of the search for which they worked, if there were any
};

// `before_s` is the start-up time, and `lasted_s` the duration of the campaign, which `workers` shared.
WallClock wall_clock_of(const wire::Progress& campaign, size_t workers, double before_s, double lasted_s);

}  // namespace tunefarm::app
