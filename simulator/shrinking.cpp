#include "simulator/shrinking.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "problem/plan.h"

namespace tunefarm::sim {
namespace {

// Returns the odd part of the greatest common divisor of `size` and the product of the positive integer
// parameters.
int64_t odd_factor_of(int64_t size, const Config& config) {
  int64_t factor = 1;
  for (const auto& setting : config) {
    if (setting.second.is_integer() && setting.second.integer() > 0)
      factor *= std::gcd(size / factor, setting.second.integer());
  }
  return factor >> std::countr_zero(static_cast<uint64_t>(factor));
}

}  // namespace

std::vector<Sizes> shrunk_from(const Sizes& tuned, const Config& config) {
  constexpr int64_t kMinSize = 16;
  std::vector<Sizes> all;
  for (int64_t maximum = int64_t{1} << 24; maximum >= kMinSize; maximum /= 2) {
    Sizes sizes = tuned;
    for (auto& entry : sizes) {
      if (entry.second <= maximum) continue;
      const int64_t factor = odd_factor_of(entry.second, config);
      const auto power = std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(maximum / factor, 1)));
      entry.second = std::min(entry.second, factor * static_cast<int64_t>(power));
    }
    if (sizes != (all.empty() ? tuned : all.back())) all.push_back(std::move(sizes));
  }
  return all;
}

std::vector<Sizes> allowed_shrunk_sizes(const Problem& problem, const Sizes& tuned, const Config& config,
                                        const Descriptor& device) {
  if (problem.is_tied_to_named_sizes()) return {};
  std::vector<Sizes> all;
  for (const Sizes& shrunk : shrunk_from(tuned, config)) {
    try {
      Sizes sizes = padded_to(shrunk, problem.multiples_of(config, device.scope()));
      if (std::ranges::count(allowed_check_sizes(problem, sizes, config, device), sizes) == 0) continue;
      plan_variant(problem, sizes, config, device);
      if (all.empty() || all.back() != sizes) all.push_back(std::move(sizes));
    } catch (const InputError&) {
      continue;  // the problem was not made for this size
    }
  }
  return all;
}

Amount amount_at(const Problem& problem, const Sizes& sizes, const Descriptor& device) {
  Amount total;
  for (const Argument& argument : problem.arguments) {
    if (!argument.is_shared()) continue;
    const double count = argument.count.number(scope_of(sizes, {}, device.scope()));
    total.elements += count;
    total.bytes += count * static_cast<double>(traits_of(argument.type).bytes);
  }
  return total;
}

}  // namespace tunefarm::sim
