#include "coordinator/run/shared_checks.h"

#include <algorithm>

#include "common/hash.h"
#include "common/wire/convert.h"
#include "db/schema.h"
#include "problem/plan.h"

namespace tunefarm {
namespace {

template <class Item>
void add_missing(std::vector<Item>& all, const std::vector<Item>& more) {
  for (const Item& item : more) {
    if (std::ranges::count(all, item) == 0) all.push_back(item);
  }
}

// Returns whether a check has shown the variant to be usable at these sizes. Its condition comes from a
// worker, so one that cannot be evaluated covers nothing.
bool covers(const SizeCoverage& coverage, const Sizes& sizes) try {
  return coverage.condition && std::ranges::count(coverage.failed, sizes) == 0 &&
         Expression(*coverage.condition, Place()).evaluate(scope_of(sizes)).truth();
} catch (const InputError&) {
  return false;
}

}  // namespace

// A simulated device checks in its own way, and a replay runs no code.
bool SharedChecks::is_in_use() const {
  return setup_.problem.sizes.size() > 1 && !setup_.device.is_simulated() && !setup_.device.is_replay();
}

std::optional<Outcome> SharedChecks::find(const std::string& key) const {
  const std::optional<wire::Outcome> record = context_.store.find_outcome(key);
  return record ? std::optional(from_wire(*record)) : std::nullopt;
}

std::string SharedChecks::key_of(const char* kind, const Config& config, const std::string& detail) const {
  Hasher hasher;
  hasher.add(kind)
      .add(kCheckingMethod)
      .add(kSanitizingMethod)
      .add(setup_.problem.hash)
      .add(setup_.device.device_class());
  return schema::outcome_prefix_of(setup_.campaign) + hasher.add(config_key(config)).add(detail).hex();
}

std::optional<CheckRecord> SharedChecks::find_check(const Config& config,
                                                    const std::string& host_device) const {
  if (!is_in_use()) return std::nullopt;
  const std::optional<Outcome> stored = find(key_of("shared check", config, host_device));
  return stored && stored->check && covers(stored->check->coverage, setup_.sizes) ? stored->check
                                                                                  : std::nullopt;
}

void SharedChecks::put_check(const Config& config, const std::string& host_device, CheckRecord check) {
  if (!is_in_use()) return;
  add_missing(check.coverage.passed,
              allowed_check_sizes(setup_.problem, setup_.sizes, config, setup_.device));
  context_.store.put_outcome(key_of("shared check", config, host_device),
                             to_wire(Outcome{.check = std::move(check)}));
}

// A stray access mostly comes from the tail of a tile, so sizes are alike if the same powers of two divide
// them.
std::string SharedChecks::sanitizing_key(const Config& config) const {
  constexpr int64_t kLargestTile = 256;
  const Plan plan = plan_variant(setup_.problem, setup_.sizes, config, setup_.device);
  Hasher likeness;
  likeness.add(plan.macros).add(plan.options);
  for (const auto& [name, size] : setup_.sizes) likeness.add_integer(std::min(size & -size, kLargestTile));
  for (const BoundLaunch& launch : plan.launches) likeness.add_integer(static_cast<int64_t>(launch.index));
  return key_of("shared sanitizing", config, likeness.hex());
}

std::optional<Outcome> SharedChecks::find_sanitizing(const Config& config) const {
  return is_in_use() ? find(sanitizing_key(config)) : std::nullopt;
}

// Keeps the outcome only if a sanitizer ran. It may have failed because of the size, so another tries again.
void SharedChecks::put_sanitizing(const Config& config, const Outcome& outcome) {
  const bool has_run = outcome.hazard || (outcome.sanitizing && outcome.sanitizing->has_run);
  if (is_in_use() && has_run) context_.store.put_outcome(sanitizing_key(config), to_wire(outcome));
}

void SharedChecks::erase(const Config& config, const std::string& host_device) {
  if (!is_in_use()) return;
  context_.store.erase_outcome(key_of("shared check", config, host_device));
  if (setup_.problem.kernel() || setup_.problem.tensors())
    context_.store.erase_outcome(sanitizing_key(config));
}

void complete_with(const CheckRecord& shared, CheckRecord& own) {
  own.coverage = shared.coverage;
  add_missing(own.other_inputs, shared.other_inputs);
}

}  // namespace tunefarm
