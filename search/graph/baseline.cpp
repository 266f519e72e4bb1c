#include "search/graph/baseline.h"

#include <algorithm>

#include "layout/verifier.h"
#include "problem/hlo/entry.h"

namespace tunefarm {

Baseline::Baseline(const layout::Model& model)
    : with_entry_kept_(model.holding(hlo::Entry(model.graph()).all())) {
  const layout::Model& kept = with_entry_kept_.model;
  estimate_ = kept.graph().module.is_compiled ? kept.estimate(kept.as_it_came()) : with_entry_kept_.estimate;
}

double Baseline::compilers_saving() const {
  return std::max(estimate_.seconds - with_entry_kept_.estimate.seconds, 0.0);
}

double Baseline::seconds_with_entry_of(const layout::Estimate& tuned) const {
  return tuned.seconds + compilers_saving();
}

std::optional<double> Baseline::speedup_with_entry_of(const layout::Estimate& tuned) const {
  if (layout::why_unfit(estimate_)) return std::nullopt;
  return estimate_.seconds / seconds_with_entry_of(tuned);
}

}  // namespace tunefarm
