#include "coordinator/run/first_results.h"

#include <algorithm>
#include <cmath>

#include "common/wire/convert.h"

namespace tunefarm {

void FirstResults::apply(const wire::LogEntry& entry) {
  if (entry.has_slow_compile()) {
    double& known_ms = slow_compiles_ms_[entry.slow_compile().trial()];
    known_ms = std::max(known_ms, entry.slow_compile().at_least_ms());
  }
  if (!entry.has_measured() || results_.contains(entry.measured().trial())) return;

  const size_t trial = entry.measured().trial();
  Outcome outcome = from_wire(entry.measured().outcome());
  Observation& seen = results_[trial] = {.status = outcome.status, .resources = std::move(outcome.resources)};
  if (outcome.ok()) {
    seen.score = outcome.timing.value().score();
    seen.time_ms = outcome.timing->time_ms;
  }

  // A compile that was begun again after a crash may be quicker, but the search has already acted on the
  // first one's time.
  const double compile_ms = std::max(compiles_for_over_ms(trial), outcome.compile_ms);
  if (shows_compile_times_ && compile_ms > 0 && std::isfinite(compile_ms)) seen.compile_ms = compile_ms;
}

const Observation* FirstResults::result_of(size_t trial) const {
  const auto found = results_.find(trial);
  return found != results_.end() ? &found->second : nullptr;
}

double FirstResults::compiles_for_over_ms(size_t trial) const {
  const auto found = slow_compiles_ms_.find(trial);
  return found != slow_compiles_ms_.end() ? found->second : 0;
}

}  // namespace tunefarm
