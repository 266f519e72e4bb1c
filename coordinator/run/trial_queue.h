#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "coordinator/run/journal.h"

namespace tunefarm {

// Where a trial is on its way to a result.
//
//   kIdle -> kWaiting or kRetrying   enqueue(): it was proposed, given back or retracted
//   kWaiting, kRetrying -> kLeased   lease()
//   kLeased -> kIdle                 release(): its worker answered, or lost the lease
enum class TrialState : uint8_t {
  kIdle,      // it has a result, waits for that of a duplicate, or has not been proposed
  kWaiting,   // it needs a worker
  kRetrying,  // it needs a worker, after a failure that may not have been its own
  kLeased,    // a worker is measuring it
};

// The trials that need a worker or have one.
class TrialQueue {
 public:
  // It begins with the trials whose results the journal has retracted.
  explicit TrialQueue(const Journal& journal);

  [[nodiscard]] TrialState state(size_t trial) const;
  [[nodiscard]] const std::set<size_t>& waiting() const { return waiting_; }
  [[nodiscard]] const std::set<size_t>& retrying() const { return retrying_; }
  [[nodiscard]] bool has_leases() const { return !leased_.empty(); }

  // Does nothing unless the trial is idle.
  void enqueue(size_t trial);
  void lease(size_t trial);
  void release(size_t trial);
  // These keep for how long a leased trial's worker has been compiling it. That is 0 for any other trial.
  void set_compiled_ms(size_t trial, double milliseconds) { leased_.at(trial) = milliseconds; }
  [[nodiscard]] double compiled_ms(size_t trial) const {
    return leased_.contains(trial) ? leased_.at(trial) : 0;
  }

  // A waiting trial is promised to the worker whose runner builds it along with another. The promise ends
  // with its lease.
  void promise(size_t trial, const std::string& worker);
  // Returns null where it is promised to none.
  [[nodiscard]] const std::string* promised_to(size_t trial) const;

  // Trials below begun() are finished while there is time, even past a budget of trials.
  [[nodiscard]] size_t begun() const { return begun_; }
  void mark_begun(size_t trial) { begun_ = std::max(begun_, trial + 1); }

 private:
  const WorkerHistory& history_;
  // A trial is in at most one of these three, and idle where it is in none.
  std::set<size_t> waiting_;
  std::set<size_t> retrying_;
  std::map<size_t, double> leased_;  // with the milliseconds for which each has been compiling
  std::map<size_t, std::string> promises_;
  size_t begun_;
};

}  // namespace tunefarm
