#include "choice/compatibility.h"

#include <algorithm>
#include <set>

namespace tunefarm {
namespace {

constexpr size_t kMaxOfAKind = 8;

// Returns the baseline, and then the first few valid configurations that have not failed on this model.
// Returns none if there is no problem, or its constraints leave nothing at this size.
std::vector<Config> baseline_then_valid_configs(const Inquiry& inquiry) {
  if (!inquiry.catalog.problem) return {};
  const Space space = space_of(*inquiry.catalog.problem, inquiry.sizes, &inquiry.device);
  if (!space.first()) return {};
  std::vector<Config> configs{space.config_at(opening_of(*inquiry.catalog.problem, space).baseline)};
  Space::Cursor cursor(space);
  for (auto point = cursor.next(); point && configs.size() < kMaxOfAKind; point = cursor.next()) {
    Config config = space.config_at(*point);
    if (inquiry.failure_here(config).empty()) configs.push_back(std::move(config));
  }
  return configs;
}

}  // namespace

std::vector<Config> compatible_configs(const Inquiry& inquiry) {
  std::vector<const Measurements*> known;
  std::set<std::string> wrong;
  std::set<std::string> failed;
  for (const Measurements& measured : inquiry.catalog.measurements) {
    if (!inquiry.can_use(measured) || !inquiry.source_changes(measured).empty()) continue;
    known.push_back(&measured);
    for (const Measurements::Entry& entry : measured.entries) {
      if (entry.status == Status::kWrongResult) wrong.insert(config_key(entry.config));
      if (inquiry.counts_against(measured, entry)) failed.insert(config_key(entry.config));
    }
  }

  // Sort them so that the result does not depend on the catalog's order. Recordings come last.
  std::ranges::sort(known, {}, [](const Measurements* each) {
    return std::tuple(each->source_hash.empty(), each->device.model_key(), each->device.device_class(),
                      each->sizes);
  });

  std::vector<Config> passed;
  for (const Measurements* measured : known) {
    for (const Measurements::Entry& entry : measured->entries) {
      if (passed.size() == kMaxOfAKind) break;
      if (!failed.contains(config_key(entry.config)) && inquiry.why_unfit(entry.config).empty())
        passed.push_back(entry.config);
    }
  }

  // The trials that passed go right after the baseline.
  std::vector<Config> configs = baseline_then_valid_configs(inquiry);
  configs.insert(configs.begin() + (configs.empty() ? 0 : 1), passed.begin(), passed.end());
  std::erase_if(configs, [&](const Config& config) {
    return wrong.contains(config_key(config)) || !inquiry.failure_here(config).empty();
  });
  return configs;
}

}  // namespace tunefarm
