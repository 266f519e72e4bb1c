#include "coordinator/run/outcome_cache.h"

#include "common/hash.h"
#include "common/wire/convert.h"
#include "problem/plan.h"

namespace tunefarm {

std::string OutcomeCache::trial_key(size_t trial) const {
  return tunefarm::trial_key(setup_.problem, setup_.sizes, source_.config_of(trial), setup_.device);
}

std::string OutcomeCache::check_key(size_t trial) const {
  const Config config = source_.config_of(trial);
  Hasher hasher;
  hasher.add("check");
  for (const Sizes& sizes : sizes_to_check(setup_, config))
    hasher.add(tunefarm::trial_key(setup_.problem, sizes, config, setup_.device));
  return hasher.hex();
}

std::optional<Outcome> OutcomeCache::find(const std::string& key) const {
  const std::optional<wire::Outcome> record = context_.store.find_outcome(key);
  return record ? std::optional(from_wire(*record)) : std::nullopt;
}

void OutcomeCache::put(const std::string& key, const Outcome& outcome) {
  context_.store.put_outcome(key, to_wire(outcome));
}

std::optional<Outcome> OutcomeCache::find_reusable(const std::string& key) const {
  if (setup_.fresh) return std::nullopt;
  std::optional<Outcome> stored = find(key);
  if (!stored || ended_too_soon(*stored)) return std::nullopt;
  if (!stored->ok() && may_lack_tools()) return std::nullopt;
  return stored;
}

bool OutcomeCache::ended_too_soon(const Outcome& outcome) const {
  return outcome.ended_too_soon(budget_.limits(), results_.best_ms());
}

std::vector<Sizes> sizes_to_check(const RunSetup& setup, const Config& config) {
  return allowed_check_sizes(setup.problem, setup.sizes, config, setup.device);
}

}  // namespace tunefarm
