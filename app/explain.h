#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/reporter.h"
#include "app/store_options.h"
#include "db/run_report.h"

namespace tunefarm::app {

struct ExplainOptions {
  std::string subject;  // a trial's id, or a problem's name or file
  std::optional<std::string> device;
  std::vector<std::string> sizes;
  std::vector<std::string> settings;
  StoreOptions store;
};

// A trial to explain, with the run against whose winner it is compared.
struct Explanation {
  RunReport run;
  size_t trial;

  [[nodiscard]] const RunReport::Trial& subject() const { return *run.find(trial); }
  // Returns the winning trial, or null if nothing passed. A winner that came from another size has no
  // counters here, so the best of this run's own trials is returned instead.
  [[nodiscard]] const RunReport::Trial* winner() const;
};

// Finds the trials on simulated devices that the options mean. Throws if there is none.
std::vector<Explanation> explain(const ExplainOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app
