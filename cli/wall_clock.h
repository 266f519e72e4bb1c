#pragma once

#include "common/wire/records.pb.h"
#include "views/json.h"

namespace tunefarm::cli {

// Where a `tune`'s time went. Its parts add up to the whole.
class WallClock {
 public:
  // `lasted_s` is the campaign's part of the time, which `workers` shared.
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
