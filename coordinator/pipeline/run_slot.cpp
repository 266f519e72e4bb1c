#include "coordinator/pipeline/run_slot.h"

#include "common/invariant.h"

namespace tunefarm {

RunKind RunSlot::kind() const {
  ensure(state_ != State::kEmpty, "only a run that is due or running has a kind");
  return kind_;
}

const CandidateList& RunSlot::candidates() const {
  ensure(state_ == State::kDue, "candidates are kept only until their run is made");
  return candidates_;
}

const std::shared_ptr<Run>& RunSlot::run() const {
  ensure(state_ == State::kRunning, "a run is made before it is used");
  return run_;
}

void RunSlot::schedule(RunKind kind, CandidateList candidates) {
  ensure(state_ == State::kEmpty, "a size has one run at a time");
  state_ = State::kDue;
  kind_ = kind;
  candidates_ = std::move(candidates);
}

void RunSlot::start(std::shared_ptr<Run> run) {
  ensure(state_ == State::kDue, "a run is due before it starts");
  state_ = State::kRunning;
  candidates_.clear();
  run_ = std::move(run);
}

void RunSlot::clear() { *this = RunSlot(); }

}  // namespace tunefarm
