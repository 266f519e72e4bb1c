// Which waiting trial a worker gets. Each compiles ahead for its own device, so a trial is promised to one.
#include <cmath>

#include "common/wire/convert.h"
#include "coordinator/run.h"

namespace tunefarm {

// The first that are promised to nobody else, proposed as they are needed. The search's order is not
// affected.
std::vector<size_t> Run::trials_open_to(const std::string& worker, size_t count) {
  constexpr size_t kMaxProposals = 256;
  const size_t last_proposal = proposed() + kMaxProposals;
  std::vector<size_t> open;
  for (size_t next = 0; open.size() < count;) {
    const auto trial = waiting_.lower_bound(next);
    if (trial == waiting_.end() || *trial >= proposed()) {
      if (proposed() == last_proposal || !propose_next()) break;
      continue;
    }
    if (!within_budget(*trial)) break;
    const auto promise = promised_.find(*trial);
    if (promise == promised_.end() || promise->second == worker || !workers_.has(promise->second))
      open.push_back(*trial);
    next = *trial + 1;
  }
  return open;
}

// Every trial before one that has begun is finished, so promises must not reach past a time budget.
size_t Run::room_to_look_ahead() const {
  double seconds = 0;
  for (const wire::Budget& budget : budgets_)
    seconds = std::max(seconds, budget.has_seconds() ? budget.seconds() : INFINITY);
  if (!search_ || std::isinf(seconds)) return SIZE_MAX;
  if (measured_here_ == 0) return 0;
  const double trials_left =
      (seconds - spent_s()) * static_cast<double>(measured_here_) / std::max(spent_s(), 1e-3);
  const auto workers = static_cast<double>(std::max<size_t>(workers_.count(device_class_), 1));
  return static_cast<size_t>(std::clamp(trials_left / (2 * workers), 0.0, 1e6));
}

// A promise is broken before a worker is left idle.
Job Run::begin_next_trial(const std::string& worker, size_t lookahead) {
  const std::vector<size_t> open = trials_open_to(worker, 1 + std::min(lookahead, room_to_look_ahead()));
  Job job = begin_measuring(open.empty() ? *waiting_.begin() : open[0], worker);
  for (size_t i = 1; i < open.size(); ++i) {
    promised_[open[i]] = worker;
    *job.task.add_upcoming() = to_wire(config_of(open[i]));
  }
  return job;
}

}  // namespace tunefarm
