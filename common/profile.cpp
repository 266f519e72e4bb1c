#include "common/profile.h"

#include <algorithm>
#include <set>

#include "common/hash.h"

namespace tunefarm {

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
