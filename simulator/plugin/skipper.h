#pragma once

#include "simulator/plugin/machine.h"

namespace tunefarm::sim {

// Fast-forwards one warp through one counted loop by linear extrapolation. Once it has seen enough
// iterations, it advances the counters to the next iteration in which an exit test may change. The weight of
// the skipped iterations is added to the latest ones that ran.
class Skipper {
 public:
  // `enough` is the number of iterations to run before skipping, and is shared by all warps. It is absent
  // until the first warp sets it. The others use the same number, so that they meet at the same barriers.
  Skipper(const Listing::CountedLoop& loop, size_t lanes, std::optional<size_t>& enough);

  // These are called after a lane has run a counter's phi node, or an exit test, of the loop.
  void note_counter(size_t lane, size_t index, const oclgrind::TypedValue& value);
  void note_test(size_t lane, size_t index, const oclgrind::WorkItem& item);
  // Starts an iteration for the active `lanes`, after the loop's phi nodes have run. `is_entry` says that the
  // warp came from outside the loop. Returns true if it skipped iterations, and so reweighted `steps`.
  bool begin_iteration(std::span<oclgrind::WorkItem* const> items, uint64_t lanes, bool is_entry,
                       std::vector<Step>& steps);

 private:
  static constexpr size_t kMinIterations = 3;  // iterations

  // Tracks whether a sequence of values has a constant stride.
  struct Series {
    void add(long double value);

    long double last = 0;  // wide enough for any difference of two indices
    long double stride = 0;
    size_t length = 0;
    bool is_linear = true;
  };
  struct Lane {
    std::vector<oclgrind::TypedValue> places;  // where the interpreter stores each counter
    std::vector<Series> counters;
    std::vector<Series> tests;  // the left operand minus the right
  };

  void restart();
  void find_period(const oclgrind::WorkItem& item);
  bool has_seen_enough(size_t steps);
  [[nodiscard]] long double skippable(const Lane& lane) const;

  const Listing::CountedLoop& loop_;
  std::optional<size_t>& enough_;
  std::vector<Lane> lanes_;
  std::vector<Series> wrapped_;  // the left operand of each of loop_.periods, in one lane
  std::vector<size_t> starts_;   // the first step of each iteration since the entry or the last skip
  bool has_skipped_ = false;
  size_t period_ = 1;  // the period of the loop's branches, in iterations
};

}  // namespace tunefarm::sim
