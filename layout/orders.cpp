#include "layout/orders.h"

#include <algorithm>

namespace tunefarm::layout {

std::vector<hlo::Order> orders_leading_with(const hlo::Order& first, std::vector<size_t> candidates,
                                            size_t leading) {
  std::vector<hlo::Order> orders{first};
  std::ranges::sort(candidates, std::greater());
  const auto rest = candidates.begin() + static_cast<ptrdiff_t>(std::min(leading, candidates.size()));
  do {
    hlo::Order order(candidates.begin(), rest);
    for (const size_t dimension : first) {
      if (std::find(candidates.begin(), rest, dimension) == rest) order.push_back(dimension);
    }
    if (order != first) orders.push_back(std::move(order));
    // Skip the permutations that differ only after the leading dimensions.
    std::reverse(rest, candidates.end());
  } while (std::prev_permutation(candidates.begin(), candidates.end()));
  return orders;
}

std::vector<hlo::Order> orders_for(const hlo::Tensor& tensor, size_t visible) {
  constexpr size_t kMaxRankInFull = 4;
  constexpr size_t kMaxCandidates = 5;
  const size_t rank = tensor.array.rank();
  if (tensor.is_fixed || tensor.array.elements() <= 1) return {tensor.given};
  std::vector<size_t> largest = hlo::row_major(rank);
  std::ranges::stable_sort(largest, std::greater(),
                           [&](size_t dimension) { return tensor.array.sizes[dimension]; });
  largest.resize(std::min(rank, kMaxCandidates));
  const bool is_read = tensor.use == hlo::Tensor::Use::kReading;
  return orders_leading_with(tensor.given, largest, is_read ? visible : rank <= kMaxRankInFull ? rank : 2);
}

}  // namespace tunefarm::layout
