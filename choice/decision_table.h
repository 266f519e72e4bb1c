#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "choice/inquiry.h"

// The table of decisions says which candidates a device is offered, in which order, and under which
// conditions on the sizes. stages.h builds it. choose() walks it, and so does header/chooser.c in an exported
// header.
//
// A walk takes the steps in order. In each, it takes the rows that the step selects at the asked sizes; in a
// row, the first branch whose condition holds; and in that, the candidates, best first. The answer is the
// first candidate that was not met before, fits the device and the sizes, and is under no restriction there.
namespace tunefarm::decisions {

// A reason to refuse a candidate, even where it fits.
struct Restriction {
  std::string reason;
  std::optional<Expression> unless;  // a condition on the sizes that lifts it; without one, it always holds

  [[nodiscard]] bool holds_at(const Sizes& sizes) const;
};

// A configuration that may be the answer.
struct Candidate {
  Answer answer;
  std::string description;  // such as "the winner at this size"
  std::vector<Restriction> restrictions;
  std::vector<Expression> verified_where;  // a verified answer is so only where one of these conditions holds

  // Takes `verified` from the answer if none of those conditions holds at these sizes.
  void judge_verification_at(const Sizes& sizes);
};

// Returns true to stop at a candidate.
using Visitor = std::function<bool(Candidate)>;
// Shows candidates to a visitor, best first, and returns whether it stopped at one. Each is worked out only
// when its turn comes, because a walk seldom needs more than the first.
using Ranking = std::function<bool(const Visitor&)>;

struct Branch {
  std::optional<std::string> when;  // a condition on the sizes; a row's last branch has none
  Ranking ranking;
};

// The candidates from one source, such as a pin, a portfolio or a profile.
struct Row {
  std::vector<const Sizes*> tuned_sizes;  // at least one; the row is as near as the nearest of them
  std::vector<Branch> branches;
  // Neither of these is set in a header's table, which has no recordings and compares no drivers.
  bool is_matching_recording = false;  // it counts as tuned at the asked sizes, which it may name otherwise
  bool is_of_other_driver = false;     // it counts as farther than any row of the device's own driver

  [[nodiscard]] bool is_tuned_at(const Sizes& sizes) const;
  [[nodiscard]] double distance_from(const Sizes& sizes) const;
  // Returns the first branch whose condition holds. Throws InputError if one cannot be evaluated.
  [[nodiscard]] const Branch& branch_at(const Sizes& sizes) const;
};

// Which of a step's rows are tried.
enum class Selection : uint8_t {
  kAll,          // all, in order
  kTunedHere,    // those that were tuned at the asked sizes, in order
  kNearest,      // only the nearest
  kNearestFirst  // all, nearest first
};

struct Step {
  Selection selection;
  std::vector<Row> rows;  // among equally near rows, the first counts as nearer

  // Returns the indices of the rows to try at these sizes, in order.
  [[nodiscard]] std::vector<size_t> select_rows(const Sizes& sizes) const;
};

}  // namespace tunefarm::decisions
