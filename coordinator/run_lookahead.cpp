// Which waiting trial a worker gets. Each compiles ahead for its own device, so a trial is promised to one.
#include "common/wire/convert.h"
#include "coordinator/run.h"

namespace tunefarm {

// The first that are promised to nobody else, proposed as they are needed. The search's order is not
// affected.
std::vector<size_t> Run::trials_open_to(const std::string& worker, size_t count) {
  constexpr size_t kMostProposals = 256;
  const size_t last_proposal = proposed() + kMostProposals;
  std::vector<size_t> open;
  for (size_t next = 0; open.size() < count;) {
    const auto trial = waiting_.lower_bound(next);
    if (trial == waiting_.end() || *trial >= proposed()) {
      if (proposed() == last_proposal || !propose_next()) break;
      continue;
    }
    if (!within_budget(*trial)) break;
    const auto promise = promised_.find(*trial);
    if (promise == promised_.end() || promise->second == worker || !crew_.has(promise->second))
      open.push_back(*trial);
    next = *trial + 1;
  }
  return open;
}

// A promise is broken before a worker is left idle.
Job Run::begin_next_trial(const std::string& worker, size_t lookahead) {
  const std::vector<size_t> open = trials_open_to(worker, 1 + lookahead);
  Job job = begin_measuring(open.empty() ? *waiting_.begin() : open[0]);
  for (size_t i = 1; i < open.size(); ++i) {
    promised_[open[i]] = worker;
    *job.task.add_upcoming() = to_wire(config_of(open[i]));
  }
  return job;
}

}  // namespace tunefarm
