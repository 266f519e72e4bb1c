#pragma once

#include "problem/awkward_sizes.h"
#include "worker/runner/measure/case_selector.h"

namespace tunefarm {

// Verifies a task's one configuration more thoroughly than a trial does; docs/measuring.md has the rules. Its
// methods throw VariantFailure for a failure that disqualifies it, and InputError where the problem is at
// fault.
class FinalistCheck {
 public:
  FinalistCheck(CaseSelector& selector, SampledSubject& subject, const wire::Task& task);

  // Checks it at the task's sizes, at derived ones and on other inputs.
  Outcome run();
  // Refuses a problem whose check could not fail.
  void audit_the_problem();

 private:
  void check_at_given_sizes();
  SizeVerdict verdict_at(const Sizes& sizes);
  void check_on_other_ranges(const Sizes& sizes);

  std::optional<std::vector<Expectation>> optional_expectations(const Sizes& sizes, Inputs inputs);
  bool can_reference_judge(const Sizes& sizes, Inputs inputs);
  SizeVerdict optional_verdict(const Case& run);
  void note_inputs(Inputs inputs);
  [[nodiscard]] size_t runs(size_t if_cheap) const { return traits_.has_cheap_runs ? if_cheap : 1; }

  CaseSelector& selector_;
  SampledSubject& subject_;
  const wire::Task& task_;
  SampledSubject::Traits traits_;
  std::optional<SampledSubject::Target> target_;  // only of a problem that is verified
  CheckRecord record_;
  size_t lost_cases_ = 0;  // of those that it has come to
};

}  // namespace tunefarm
