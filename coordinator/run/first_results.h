#pragma once

#include <map>

#include "common/wire/records.pb.h"
#include "search/sweep.h"

namespace tunefarm {

// What a search may know of a run's trials: the first result of each, which no correction changes, and the
// compiles that it did not wait for. Like RunLog, its state derives only from the run's log.
class FirstResults {
 public:
  explicit FirstResults(bool shows_compile_times) : shows_compile_times_(shows_compile_times) {}

  void apply(const wire::LogEntry& entry);

  [[nodiscard]] bool shows_compile_times() const { return shows_compile_times_; }
  // These answer as Evidence does.
  [[nodiscard]] const Observation* result_of(size_t trial) const;
  [[nodiscard]] double compiles_for_over_ms(size_t trial) const;

 private:
  bool shows_compile_times_;
  std::map<size_t, Observation> results_;
  std::map<size_t, double> slow_compiles_ms_;
};

}  // namespace tunefarm
