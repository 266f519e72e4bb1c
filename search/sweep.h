#pragma once

#include <optional>
#include <vector>

#include "search/evidence.h"
#include "search/in_flight.h"
#include "search/search.h"

namespace tunefarm {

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
  using Wait = InFlight::Wait;

  Sweep(std::vector<Size> sizes, const SearchOptions& options);
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;

  [[nodiscard]] const std::vector<Point>& points(size_t size) const;
  // Returns how many programs may be in flight now, or nothing for a strategy that needs no results.
  [[nodiscard]] std::optional<size_t> window() const;

  // Takes in the results on which the next proposal depends. Returns what it has to wait for, if one is
  // missing.
  std::optional<Wait> observe(const Evidence& evidence);
  // Returns whether more trials at this size are likely to pay, by the results that it has taken in.
  // A size that gets no trial after a no is never worth more again.
  bool is_worth_more(size_t size);
  // Does a bounded part of the next proposal's work, for a caller that must not block for long. Calling it is
  // optional. Returns true while it should be called again.
  bool think(size_t size);
  // Appends a trial to points(size), or returns false once that size's space is exhausted. It makes do with
  // the results that observe() has taken in, even if that has asked to wait. On a replay, `logged` is the
  // point that this trial had. It overrides the strategy, whose arithmetic may round differently here.
  bool propose(size_t size, const Point* logged = nullptr);

 private:
  Ledger ledger_;
  std::vector<Search> searches_;       // one for each size
  std::optional<InFlight> in_flight_;  // nothing for a strategy that needs no results
};

}  // namespace tunefarm
