#include "common/objective.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/invariant.h"
#include "common/names.h"

namespace tunefarm {
namespace {

std::vector<Objective>& table_of_objectives() {
  const Place place{"--objective"};
  static std::vector<Objective> table{
      {.name = "time", .unit = "ms"},
      {.name = "energy", .formula = Expression("watts * time_ms", place), .unit = "mJ"},
      {.name = "edp", .formula = Expression("watts * time_ms * time_ms", place), .unit = "mJ x ms"},
  };
  return table;
}

// Maps an objective's value to a cost above 0, as races compare logarithms. For values well above 0 it is the
// value itself, or its reciprocal when maximizing. It is the positive root of c * c - value * c -
// kAsGoodAsZero^2 = 0, which for a negative value is computed by a division, to avoid cancellation.
double cost_of_value(double value, bool maximizes) {
  constexpr double kAsGoodAsZero = 1e-15;
  constexpr double kLargest = 1e100;
  const double half = std::clamp(value, -kLargest, kLargest) / 2;
  const double far = std::abs(half) + std::hypot(half, kAsGoodAsZero);
  const double cost = value >= 0 ? far : kAsGoodAsZero * kAsGoodAsZero / far;
  return maximizes ? 1 / cost : cost;
}

}  // namespace

const std::vector<Objective>& Objective::built_in() { return table_of_objectives(); }

void Objective::add_built_in(Objective objective) { table_of_objectives().push_back(std::move(objective)); }

const Objective& Objective::named(const std::string& name) {
  const auto found = std::ranges::find(built_in(), name, &Objective::name);
  ensure(found != built_in().end(), "an objective's name is checked where it is read");
  return *found;
}

Objective Objective::of_program(const Expression& formula, bool maximizes) {
  if (formula.text() == "time_ms" && !maximizes) return time();
  return {.name = formula.text(),
          .formula = formula,
          .maximizes = maximizes,
          .unit = maximizes ? fmt::format("1 / ({})", formula.text()) : formula.text(),
          .may_be_exact = true};
}

std::vector<std::string> Objective::metrics() const {
  std::vector<std::string> names;
  if (formula) std::ranges::remove_copy(formula->names(), std::back_inserter(names), std::string("time_ms"));
  return names;
}

bool Objective::is_measured_by(const BackendTraits& backend) const {
  return std::ranges::all_of(metrics(),
                             [&](const std::string& metric) { return backend.metrics.contains(metric); });
}

void Objective::score(Timing& timing, const Metrics& measured, const Scope& scope) const {
  timing.metrics.insert(measured.begin(), measured.end());
  if (formula) timing.cost = cost_of_value(evaluate_on(*formula, timing, scope), maximizes);
  if (const auto power = measured.find(kWatts); power != measured.end()) {
    timing.energy_mj = power->second * timing.time_ms;
    timing.metrics.erase(kWatts);
  }
}

Scope with_figures(Scope scope, const Timing& timing) {
  for (const auto& [name, value] : timing.metrics) scope[name] = Value(value);
  scope["time_ms"] = Value(timing.time_ms);
  return scope;
}

double evaluate_on(const Expression& formula, const Timing& timing, const Scope& scope) {
  const Scope known = with_figures(scope, timing);
  for (const std::string& name : formula.names()) {
    if (!known.contains(name)) formula.fail(fmt::format("the reply has no metric '{}'", name), {});
  }
  const double value = formula.number(known);
  if (!std::isfinite(value)) formula.fail("it is not finite", known);
  return value;
}

std::vector<std::string> objective_names() { return names_of(Objective::built_in()); }

}  // namespace tunefarm
