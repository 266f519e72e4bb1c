#include "coordinator/run/outcome_cache.h"

#include "common/hash.h"
#include "common/wire/convert.h"
#include "coordinator/run/worker_history.h"
#include "problem/plan.h"
#include "problem/verification.h"

namespace tunefarm {

OutcomeCache::OutcomeCache(const RunSetup& setup, const Config& baseline, Context& context,
                           const TrialSource& source, const RunLog& results, const Budget& budget)
    : setup_(setup), context_(context), source_(source), results_(results), budget_(budget) {
  if (setup.is_default_the_reference()) reference_config_ = config_key(baseline);
}

// Where the default is the reference, its values decide which variants are right.
std::string OutcomeCache::key_at(const Sizes& sizes, const Config& config) const {
  std::string key = tunefarm::trial_key(setup_.problem, sizes, config, setup_.device);
  return reference_config_ ? Hasher().add(key).add(*reference_config_).hex() : key;
}

std::string OutcomeCache::trial_key(size_t trial) const {
  return key_at(setup_.sizes, source_.config_of(trial));
}

std::string OutcomeCache::check_key(size_t trial) const {
  const Problem& problem = setup_.problem;
  const Config config = source_.config_of(trial);
  Hasher hasher;
  hasher.add(kCheckingMethod);
  for (const Sizes& sizes : sizes_to_check(setup_, config)) hasher.add(key_at(sizes, config));
  if (setup_.device.is_replay()) return hasher.hex();

  // A check also runs at derived sizes and on other inputs, which no trial's key covers. The constraints say
  // which sizes it may derive, and the declared work sets the floor of its time.
  const Verification verification = verification_of(problem, setup_.sizes);
  hasher.add(verification.rules_hash.value_or(""))
      .add(verification.data_hash.value_or(""))
      .add(problem.recipe_hash);
  for (const Expression& constraint : problem.constraints) hasher.add(constraint.text());
  if (problem.flops) hasher.add("flops").add(problem.flops->text());
  if (problem.bytes) hasher.add("bytes").add(problem.bytes->text());
  return hasher.hex();
}

// The check decides at which size a sanitizer runs, so its key holds all that matters here too.
std::string OutcomeCache::sanitizing_key(size_t trial, KeptFor whom) const {
  Hasher hasher;
  hasher.add(kSanitizingMethod).add(check_key(trial));
  if (whom == KeptFor::kThisCampaign) hasher.add(setup_.campaign);
  return hasher.hex();
}

std::optional<Outcome> OutcomeCache::find_sanitizing(size_t trial) const {
  const std::optional<Outcome> stored = find(sanitizing_key(trial, KeptFor::kAllCampaigns));
  return stored ? stored : find(sanitizing_key(trial, KeptFor::kThisCampaign));
}

void OutcomeCache::put_sanitizing(size_t trial, const Outcome& outcome) {
  const bool has_run = outcome.hazard || (outcome.sanitizing && outcome.sanitizing->has_run);
  put(sanitizing_key(trial, has_run ? KeptFor::kAllCampaigns : KeptFor::kThisCampaign), outcome);
  // Otherwise a campaign in which the variant does not win would take it for right, by its stored check.
  if (outcome.hazard) put(check_key(trial), outcome);
}

void OutcomeCache::erase_all_of(size_t trial, const std::string& worker) {
  shared_.erase(source_.config_of(trial), host_device_of(worker));
  for (const std::string& key :
       {trial_key(trial), check_key(trial), sanitizing_key(trial, KeptFor::kAllCampaigns),
        sanitizing_key(trial, KeptFor::kThisCampaign)})
    context_.store.erase_outcome(key);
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
