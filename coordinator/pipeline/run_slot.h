#pragma once

#include <memory>

#include "coordinator/candidates.h"
#include "db/run_ids.h"

namespace tunefarm {

// Holds the one run that a size has at a time. A run is made when its turn comes and dropped when it ends,
// because making one takes time and keeping one takes memory.
//
//   kEmpty -> kDue     schedule()
//   kDue -> kRunning   start()
//   any -> kEmpty      clear(): the run has finished, has failed or is no longer wanted
class RunSlot {
 public:
  enum class State : uint8_t { kEmpty, kDue, kRunning };

  [[nodiscard]] State state() const { return state_; }
  // The slot must not be empty.
  [[nodiscard]] RunKind kind() const;
  // Returns what a run that is due will be given to measure. A search is given nothing.
  [[nodiscard]] const CandidateList& candidates() const;
  // The slot must be running. Others keep only weak pointers to the run, which expire with clear().
  [[nodiscard]] const std::shared_ptr<Run>& run() const;

  void schedule(RunKind kind, CandidateList candidates = {});
  void start(std::shared_ptr<Run> run);
  void clear();

 private:
  State state_ = State::kEmpty;
  RunKind kind_ = RunKind::kSearch;
  CandidateList candidates_;
  std::shared_ptr<Run> run_;
};

}  // namespace tunefarm
