#include "backends/cuda/tuning/programs.h"

#include <algorithm>

namespace tunefarm::cuda {

RecentPrograms::Entry& RecentPrograms::entry_for(const Plan& plan) {
  constexpr size_t kMaxKept = 128;
  const Unit unit = unit_of(pruner_.pruned(plan));
  std::string key = compiler_.key_of(unit);
  if (const auto found = std::ranges::find(entries_, key, &Entry::key); found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
  } else {
    entries_.push_front({std::move(key), compiler_.compile(unit)});
    if (entries_.size() > kMaxKept) entries_.pop_back();
  }
  return entries_.front();
}

std::shared_ptr<const Program> RecentPrograms::loaded(const Plan& plan) {
  Entry& entry = entry_for(plan);
  if (entry.program) return entry.program;
  auto program = std::make_shared<const Program>(entry.cubin, limits_);
  if (!entry.cubin->has_variables) entry.program = program;
  return program;
}

}  // namespace tunefarm::cuda
