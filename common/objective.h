#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/backend_traits.h"
#include "common/expression/expression.h"
#include "common/trial.h"

namespace tunefarm {

// What makes one variant better than another: its time, or a formula over its time and other named metrics.
struct Objective {
  std::string name;                   // for --objective, and in the names of stored problems
  std::optional<Expression> formula;  // none for time
  bool maximizes = false;
  std::string unit;  // of the cost, for people
  // Whether every run may give the same value, so that even the smallest lead counts.
  bool may_be_exact = false;

  // Returns the objectives that --objective offers, time first. Their places are stored, so a new one goes
  // last.
  static const std::vector<Objective>& built_in();
  // Adds one to them. It must be called before main(), as their readers take no lock.
  static void add_built_in(Objective objective);
  static const Objective& time() { return built_in().front(); }
  // Returns the built-in objective of this name, which must exist.
  static const Objective& named(const std::string& name);
  // Returns the objective that a problem file gives over the metrics of a user's program.
  static Objective of_program(const Expression& formula, bool maximizes);

  [[nodiscard]] bool is_time() const { return !formula; }
  // Returns the names in the formula, other than time_ms. A back end must measure these for a kernel.
  [[nodiscard]] std::vector<std::string> metrics() const;
  [[nodiscard]] bool is_measured_by(const BackendTraits& backend) const;

  // Adds the metrics that were measured to the timing, and sets its cost. The formula also sees `scope`.
  // Throws InputError if it names a metric that is missing, or its value is not finite.
  void score(Timing& timing, const Metrics& measured, const Scope& scope = {}) const;
};

// The metric that is a device's power. A Timing keeps it as an energy.
inline constexpr const char* kWatts = "watts";

// Returns the scope with the timing's time_ms and metrics added.
Scope with_figures(Scope scope, const Timing& timing);
// Evaluates a formula over those and `scope`. Throws as Objective::score() does.
double evaluate_on(const Expression& formula, const Timing& timing, const Scope& scope);

// Returns the names of the built-in objectives, in their order.
std::vector<std::string> objective_names();

}  // namespace tunefarm
