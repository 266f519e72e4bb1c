#pragma once

#include "simulator/plugin/machine.h"

namespace tunefarm::sim {

// Watches one warp in one counted loop. Once it has seen enough iterations, it moves the counters on to the
// next one in which a test may change, and gives the weight of those in between to the latest that were run.
class Skipper {
 public:
  // `enough` iterations are 0 until the first warp decides; all others follow it, to meet at the same
  // barriers.
  Skipper(const Listing::CountedLoop& loop, size_t lanes, size_t& enough);

  void note_counter(size_t lane, size_t index, const oclgrind::TypedValue& value);
  void note_test(size_t lane, size_t index, const oclgrind::WorkItem& item);
  // After the loop's phi nodes. True where it has skipped.
  bool begin_iteration(std::span<oclgrind::WorkItem* const> items, uint64_t lanes, bool is_entry,
                       std::vector<Step>& steps);

 private:
  static constexpr size_t kMinIterations = 3;  // iterations

  struct Series {
    void add(long double value);

    long double last = 0;  // holds any difference of two indices
    long double stride = 0;
    size_t length = 0;
    bool is_linear = true;
  };
  struct Lane {
    std::vector<oclgrind::TypedValue> places;  // of the counters
    std::vector<Series> counters;
    std::vector<Series> tests;  // of the left side less the right
  };

  void restart();
  void find_period(const oclgrind::WorkItem& item);
  bool has_seen_enough(size_t steps);
  [[nodiscard]] long double skippable(const Lane& lane) const;

  const Listing::CountedLoop& loop_;
  size_t& enough_;
  std::vector<Lane> lanes_;
  std::vector<Series> wrapped_;  // what each of its periods is of, in one lane
  std::vector<size_t> starts_;   // the first step of each iteration since the entry or the last skip
  bool has_skipped_ = false;
  size_t period_ = 1;  // of its branches, in iterations
};

}  // namespace tunefarm::sim
