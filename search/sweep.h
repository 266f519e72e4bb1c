#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "common/trial.h"
#include "search/search.h"

namespace tunefarm {

// Names a trial of a sweep. Each size numbers its own trials from 0.
struct TrialId {
  size_t size;  // an index into the sweep's sizes
  size_t trial;

  bool operator==(const TrialId&) const = default;
};

// The first result of a trial, as a search sees it.
struct Observation {
  Status status = Status::kOk;
  double score = kFailedTime;        // lower is better
  double time_ms = 0;                // of one run, if it passed
  std::optional<double> compile_ms;  // nothing where the device's compile times must not steer a search
  Sizes resources;                   // what the compiler reported, such as "registers"
};

// What a campaign's log knows of its trials.
class Evidence {
 public:
  virtual ~Evidence() = default;
  // Returns null while the trial has no result.
  [[nodiscard]] virtual const Observation* result_of(TrialId trial) const = 0;
  // Returns a time that the compile of a trial without a result is known to pass. Its result's `compile_ms`
  // will be no less.
  [[nodiscard]] virtual double compiles_for_over_ms(TrialId trial) const = 0;
};

// One search over all sizes of a problem. Its trials depend on the seed, on the order of the sizes for which
// it is asked to propose, and on the trials' results with their compile times. They never depend on when a
// result arrives.
class Sweep {
 public:
  struct Size {
    const Space& space;  // must outlive the sweep
    Opening opening;
    Prior prior;
    size_t program_group;  // sizes with the same number build the same program from a configuration
  };
  // The trial whose result the next proposal depends on.
  struct Wait {
    TrialId trial;
    // If its compile is known to take longer than this, the search goes on without its result for a while.
    std::optional<double> patience_ms;
  };

  Sweep(std::vector<Size> sizes, const SearchOptions& options);
  ~Sweep();

  [[nodiscard]] const std::vector<Point>& points(size_t size) const;
  // Returns how many programs may be in flight now, or nothing for a strategy that needs no results.
  [[nodiscard]] std::optional<size_t> window() const;

  // Takes in the results on which the next proposal depends. Returns what it has to wait for, if one is
  // missing.
  std::optional<Wait> observe(const Evidence& evidence);
  // Returns whether more trials at this size are likely to pay, by the results that it has taken in.
  [[nodiscard]] bool is_worth_more(size_t size) const;
  // Does a bounded part of the next proposal's work, for a caller that must not block for long. Calling it is
  // optional. Returns true while it should be called again.
  bool think(size_t size);
  // Appends a trial to points(size), or returns false once that size's space is exhausted. It makes do with
  // the results that observe() has taken in, even if that has asked to wait. On a replay, `logged` is the
  // point that this trial had. It overrides the strategy, whose arithmetic may round differently here.
  bool propose(size_t size, const Point* logged = nullptr);

 private:
  struct Lane;
  std::vector<Lane> lanes_;
};

}  // namespace tunefarm
