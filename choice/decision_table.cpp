#include "choice/decision_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "choice/size_conditions.h"
#include "common/invariant.h"

namespace tunefarm::decisions {

bool Restriction::holds_at(const Sizes& sizes) const { return !unless || !is_met_at(*unless, sizes); }

void Candidate::judge_verification_at(const Sizes& sizes) {
  const auto is_met = [&](const Expression& condition) { return is_met_at(condition, sizes); };
  answer.is_size_unchecked = answer.verified && std::ranges::none_of(verified_where, is_met);
  if (answer.is_size_unchecked) answer.verified = false;
}

bool Row::is_tuned_at(const Sizes& sizes) const {
  return is_matching_recording ||
         std::ranges::any_of(tuned_sizes, [&](const Sizes* tuned) { return *tuned == sizes; });
}

double Row::distance_from(const Sizes& sizes) const {
  double distance = INFINITY;
  for (const Sizes* tuned : tuned_sizes) distance = std::min(distance, distance_between(sizes, *tuned));
  return distance;
}

const Branch& Row::branch_at(const Sizes& sizes) const {
  const auto found = std::ranges::find_if(branches, [&](const Branch& branch) {
    return !branch.when ||
           Expression(*branch.when, Place{"the portfolio's rule"}).evaluate(scope_of(sizes)).truth();
  });
  ensure(found != branches.end(), "a row's last branch has no condition");
  return *found;
}

std::vector<size_t> Step::select_rows(const Sizes& sizes) const {
  std::vector<size_t> selected(rows.size());
  std::iota(selected.begin(), selected.end(), size_t{0});
  if (selection == Selection::kTunedHere)
    std::erase_if(selected, [&](size_t row) { return !rows[row].is_tuned_at(sizes); });
  if (selection == Selection::kAll || selection == Selection::kTunedHere || selected.size() <= 1)
    return selected;

  // Where every row gets its turn, one that was tuned at these very sizes goes first with any driver.
  std::vector<std::tuple<bool, bool, double>> remoteness;
  remoteness.reserve(rows.size());
  for (const Row& row : rows) {
    const bool goes_first = selection == Selection::kNearestFirst && row.is_tuned_at(sizes);
    remoteness.emplace_back(!goes_first, row.is_of_other_driver, row.distance_from(sizes));
  }
  std::ranges::stable_sort(selected, {}, [&](size_t row) { return remoteness[row]; });
  if (selection == Selection::kNearest) selected.resize(1);
  return selected;
}

}  // namespace tunefarm::decisions
