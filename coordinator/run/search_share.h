#pragma once

#include <memory>

#include "coordinator/run/trial_dispatcher.h"
#include "search/sweep.h"

namespace tunefarm {

// A run's part in the joint search of all sizes. It says whether its size may have another trial, takes the
// trials that are proposed, and shows the search their results.
class SearchShare {
 public:
  // Whether the size may have another trial.
  enum class Turn : uint8_t {
    kReplay,     // it must, as the log has later ones
    kOpen,       // the budget allows one
    kOutOfTime,  // only the time forbids one
    kUndecided,  // its patience has run out, but a trial in flight may yet renew it
    kClosed,
  };

  SearchShare(std::shared_ptr<const Space> space, const Opening& opening, SearchSource& source,
              Journal& journal, Budget& budget, const Deduplicator& duplicates, TrialDispatcher& dispatcher)
      : space_(std::move(space)),
        opening_(opening),
        source_(source),
        journal_(journal),
        budget_(budget),
        duplicates_(duplicates),
        dispatcher_(dispatcher) {}

  // The search keeps the space, as it may outlive the run.
  [[nodiscard]] const std::shared_ptr<const Space>& space() const { return space_; }
  [[nodiscard]] const Opening& opening() const { return opening_; }
  Prior take_prior() { return source_.take_prior(); }

  [[nodiscard]] Turn turn(bool is_worth_more) const;
  // Has the sweep propose this size's next trial, and admits it. `size` is its index there.
  void propose(Sweep& sweep, size_t size);

  // Returns the trial whose program and result stand for this one's: itself, unless it is a duplicate.
  [[nodiscard]] size_t original_of(size_t trial) const { return duplicates_.original_of(trial); }
  [[nodiscard]] const FirstResults& first_results() const { return journal_.first_results(); }
  void log_slow_compile(size_t trial, double at_least_ms);

  // See Budget::incur_shared().
  double take_shared_cost() { return budget_.take_shared(); }
  void charge(double seconds) { budget_.charge(seconds); }
  // See Budget::set_pace().
  void set_pace(double pace);
  // The finals begin once the search is over at every size, and this size's trials have their results.
  void set_over(bool is_over) { is_over_ = is_over; }
  [[nodiscard]] bool is_over() const { return is_over_; }

 private:
  std::shared_ptr<const Space> space_;
  const Opening& opening_;
  SearchSource& source_;
  Journal& journal_;
  Budget& budget_;
  const Deduplicator& duplicates_;
  TrialDispatcher& dispatcher_;

  bool is_exhausted_ = false;
  bool is_over_ = false;
};

}  // namespace tunefarm
