#include "common/profile.h"

#include <algorithm>
#include <set>

#include "common/hash.h"

namespace tunefarm {

size_t Portfolio::TunedSize::runnable() const {
  return static_cast<size_t>(
      std::ranges::count_if(times_ms, [](const auto& time) { return time.has_value(); }));
}

std::vector<double> Portfolio::TunedSize::stored_times() const {
  std::vector<double> stored(times_ms.size());
  std::ranges::transform(times_ms, stored.begin(), [](const auto& time) { return time.value_or(0); });
  return stored;
}

std::vector<std::optional<double>> Portfolio::TunedSize::times_from(const std::vector<double>& stored) {
  std::vector<std::optional<double>> times(stored.size());
  std::ranges::transform(stored, times.begin(), stored_figure);
  return times;
}

std::string Portfolio::id() const {
  std::set<std::string> tuned;
  for (const TunedSize& size : sizes) tuned.insert(to_string(size.sizes));
  Hasher hasher;
  hasher.add(source_hash.stored()).add(device.device_class());
  for (const std::string& size : tuned) hasher.add(size);
  return hasher.hex();
}

bool Portfolio::is_whole() const {
  const auto is_variant = [&](size_t index) { return index < variants.size(); };
  const auto has_all_times = [&](const TunedSize& size) { return size.times_ms.size() == variants.size(); };
  const auto ranks_variants = [&](const Branch& branch) {
    return !branch.ranking.empty() && std::ranges::all_of(branch.ranking, is_variant);
  };
  return !sizes.empty() && !rule.empty() && !rule.back().when && std::ranges::all_of(sizes, has_all_times) &&
         std::ranges::all_of(rule, ranks_variants);
}

}  // namespace tunefarm
