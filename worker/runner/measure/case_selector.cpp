#include "worker/runner/measure/case_selector.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/wire/convert.h"
#include "problem/inputs.h"

namespace tunefarm {

CaseSelector::CaseSelector(Subject& subject, const wire::Task& task, PhaseReporter& phases)
    : subject_(subject),
      task_(task),
      phases_(phases),
      tuned_(sizes_from(task.sizes().at(0))),
      selected_{.sizes = tuned_} {}

std::string CaseSelector::whereabouts() const {
  const std::string at = selected_.sizes == tuned_ ? "" : fmt::format("at {}: ", to_string(selected_.sizes));
  return at + evidence_prefix(selected_.inputs);
}

void CaseSelector::select(Case next, const std::optional<std::string>& optional_name) {
  const bool was_optional = phases_.is_in_optional_case();
  selected_ = std::move(next);
  phases_.set_subject(selected_.config.value_or(0), selected_.sizes == tuned_ ? Sizes() : selected_.sizes,
                      optional_name);
  // The supervisor must know at once, as it judges an answer by the last phase that it was told of.
  if (was_optional || optional_name) phases_.enter(Phase::PREPARING);
  subject_.select(selected_);
}

bool CaseSelector::select_optional(Case next, Optional part) {
  // The racers share one name, so that all are timed alike.
  const char* what = next.config ? "variant" : "baseline";
  const std::string name =
      fmt::format("{} at {} on {} inputs", part == Optional::kReference ? "reference" : what,
                  to_string(next.sizes), to_string(next.inputs));
  if (std::ranges::count(task_.lost_cases(), name) > 0) return false;
  select(std::move(next), name);
  return true;
}

}  // namespace tunefarm
