#pragma once

#include "backends/accelerator.h"
#include "worker/phases.h"
#include "worker/runner/measure/subject.h"

namespace tunefarm {

// Selects the case that a subject works on, and tells the supervisor, so that a failure or a crash is blamed
// on it.
class CaseSelector {
 public:
  // Which part of a case the task can do without.
  enum class Optional : uint8_t { kReference, kRun };

  CaseSelector(Subject& subject, const wire::Task& task, PhaseReporter& phases);

  [[nodiscard]] const Sizes& tuned() const { return tuned_; }
  [[nodiscard]] const Case& selected() const { return selected_; }
  // Returns how the evidence of the selected case's failure begins, such as "at n=7: with larger inputs: ".
  [[nodiscard]] std::string whereabouts() const;

  void select(Case next) { select(std::move(next), std::nullopt); }
  // Selects a configuration at the tuned size, on the usual inputs.
  void select_config(size_t config) { select({config, tuned_}); }
  // Selects a case on which the runner may be lost: the supervisor then starts the task again in another.
  // Returns false, and selects nothing, if that has happened.
  [[nodiscard]] bool select_optional(Case next, Optional part);

 private:
  void select(Case next, const std::optional<std::string>& optional_name);

  Subject& subject_;
  const wire::Task& task_;
  PhaseReporter& phases_;
  Sizes tuned_;
  Case selected_;
};

}  // namespace tunefarm
