#include "choice/freshness.h"

#include <fmt/format.h>

#include "common/hardware/buffer_limit.h"

namespace tunefarm {
namespace {

// An absent hash is unknown, and so differs from nothing.
bool is_known_to_differ(const std::optional<std::string>& hash, const std::optional<std::string>& other) {
  return hash && other && hash != other;
}

template <class Record>
std::vector<std::string> changes_since(const Catalog& catalog, const Record& record, const Sizes& sizes) {
  if (!record.source_hash.exists()) return {};
  if (record.source_hash != catalog.source_hash)
    return {fmt::format("kernel source: tuned with {:.8}, now {:.8}", record.source_hash.stored(),
                        catalog.source_hash.stored())};
  if (!catalog.problem) return {};
  if (is_known_to_differ(record.recipe_hash, catalog.problem->recipe_hash))
    return {"problem file: its compiler options, defines, arguments or launches have changed"};
  if (is_known_to_differ(record.verification.rules_hash, catalog.problem->rules_hash))
    return {"verification: its reference, inputs, tolerances or sizes have changed"};
  const auto data = catalog.data_hashes.find(sizes);
  if (data != catalog.data_hashes.end() && is_known_to_differ(record.verification.data_hash, data->second))
    return {"verification: its files of inputs or expected outputs have changed"};
  return {};
}

}  // namespace

std::vector<std::string> source_changes(const Catalog& catalog, const Profile& profile) {
  return changes_since(catalog, profile, profile.sizes);
}

std::vector<std::string> source_changes(const Catalog& catalog, const Portfolio& portfolio) {
  return changes_since(catalog, portfolio, portfolio.sizes.at(0).sizes);
}

std::vector<std::string> source_changes(const Catalog& catalog, const Measurements& measured) {
  return changes_since(catalog, measured, measured.sizes);
}

bool is_of_current_code(const Catalog& catalog, const Measurements& measured) {
  return measured.source_hash == catalog.source_hash &&
         !(catalog.problem && is_known_to_differ(measured.recipe_hash, catalog.problem->recipe_hash));
}

void assume_newest_data(Catalog& catalog) {
  catalog.data_hashes.clear();
  std::map<Sizes, const Profile*> newest;
  for (const Profile& profile : catalog.profiles) {
    if (!profile.is_finished || !profile.verification.data_hash || !source_changes(catalog, profile).empty())
      continue;
    const Profile*& known = newest[profile.sizes];
    if (known == nullptr ||
        std::tie(known->finished_at, known->check_key) < std::tie(profile.finished_at, profile.check_key))
      known = &profile;
  }
  for (const auto& [sizes, profile] : newest) catalog.data_hashes[sizes] = profile->verification.data_hash;
}

std::vector<std::string> driver_changes(const Descriptor& then, const Descriptor& now) {
  const bool was_only_described = !then.has_backend();
  if (was_only_described || then.device_class() == now.device_class()) return {};
  if (now.is_replay()) {
    return then.is_replay() ? std::vector<std::string>{"recording: tuned on another one of this model"}
                            : std::vector<std::string>();
  }
  if (then.backend == kImportBackend) return {"driver and compiler: unknown, for it was imported"};

  std::vector<std::string> changes;
  const auto compare = [&](const std::string& what, const auto& before, const auto& today) {
    if (before != today) changes.push_back(fmt::format("{}: tuned with '{}', now '{}'", what, before, today));
  };
  compare("back end", then.backend, now.backend);
  compare("driver or compiler", then.driver, now.driver);
  compare("model name", then.model, now.model);
  // Older records have a card's largest buffer to the byte, and rounding it has changed nothing that ran.
  DeviceLimits limits = then.limits;
  if (rounded_buffer_limit(limits.max_buffer) == now.limits.max_buffer)
    limits.max_buffer = now.limits.max_buffer;
  for (const auto& [name, member] : named_limits()) compare(name, limits.*member, now.limits.*member);
  return changes;
}

}  // namespace tunefarm
