#pragma once

#include "common/wire/records.pb.h"
#include "views/json.h"

namespace tunefarm::cli {

// A breakdown of a `tune`'s wall-clock time. The parts add up to the total.
class WallClock {
 public:
  // `before_s` is the start-up time, and `lasted_s` the duration of the campaign, which `workers` shared.
  WallClock(const wire::Progress& campaign, size_t workers, double before_s, double lasted_s);

  [[nodiscard]] Json json() const;
  [[nodiscard]] std::string table() const;

 private:
  struct Part {
    const char* name;
    const char* meaning;
    double seconds;
  };
  std::vector<Part> parts_;
  double total_s_;
  size_t workers_;
  uint64_t samples_;
};

}  // namespace tunefarm::cli
