#include "worker/runner/measure/workload_cache.h"

#include <unistd.h>

#include <algorithm>
#include <set>

namespace tunefarm {

size_t WorkloadCache::share_of(const Accelerator& accelerator) {
  if (const std::optional<size_t> own = accelerator.own_memory_bytes()) return *own / 2;
  return static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) / 4;
}

WorkloadCache::Entry* WorkloadCache::find(const Shape& shape, Inputs inputs) {
  const auto found = std::ranges::find_if(
      entries_, [&](const Entry& each) { return each.workload->inputs() == inputs && each.shape == shape; });
  if (found == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found);
  return &*found;
}

std::shared_ptr<Workload> WorkloadCache::any_of(const Shape& shape) const {
  const auto found = std::ranges::find(entries_, shape, &Entry::shape);
  return found != entries_.end() ? found->workload : nullptr;
}

WorkloadCache::Entry& WorkloadCache::add(std::shared_ptr<Workload> workload) {
  Shape shape{workload->problem().hash, workload->sizes()};
  return entries_.emplace_front(Entry{std::move(shape), std::move(workload)});
}

size_t WorkloadCache::bytes() const {
  // A buffer takes at least this much, with its guards and in a GPU's large pages.
  constexpr size_t kLeastOfABuffer = size_t{2} << 20;
  std::set<const DeviceMemory*> counted;
  size_t total = 0;
  for (const Entry& entry : entries_) {
    total += entry.workload->vault().bytes() + (entry.canary ? entry.canary->scratch_bytes() : 0);
    for (const auto& [index, buffer] : entry.workload->buffers()) {
      if (counted.insert(buffer.memory()).second)
        total += std::max(buffer.argument().bytes(), kLeastOfABuffer);
    }
  }
  return total;
}

void WorkloadCache::shrink_to(size_t bytes, const std::optional<Shape>& spared) {
  // Each buffer also takes a few of the process's mappings, and gigabytes of its addresses.
  constexpr size_t kMaxEntries = 256;
  for (auto oldest = entries_.end(); oldest != entries_.begin();) {
    if (entries_.size() <= kMaxEntries && this->bytes() <= bytes) return;
    if ((--oldest)->shape != spared) oldest = entries_.erase(oldest);
  }
}

void WorkloadCache::drop_other_inputs(const Shape& shape) {
  std::erase_if(entries_, [&](const Entry& each) {
    return each.workload->inputs() != Inputs::kUsual && each.shape == shape;
  });
}

void WorkloadCache::keep_only_latest() {
  if (!entries_.empty()) shrink_to(0, entries_.front().shape);
}

}  // namespace tunefarm
