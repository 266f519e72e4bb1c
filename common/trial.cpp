#include "common/trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace tunefarm {

const char* to_string(Status status) {
  constexpr std::array<const char*, 7> kNames{"ok",           "wrong_result", "compile_error", "over_limits",
                                              "launch_error", "crash",        "timeout"};
  return kNames.at(static_cast<size_t>(status) - 1);
}

const std::vector<std::string>& objective_names() {
  static const std::vector<std::string> names{"time", "energy", "edp"};
  return names;
}

std::string Method::suffix() const {
  return (needs_energy() ? "@" + objective_names().at(static_cast<size_t>(objective)) : "") +
         (cold_cache ? "@cold" : "") + (keeps_entry_layouts ? "@entry" : "") +
         (allows_fp16_accumulation ? "@fp16" : "");
}

void Timing::set_power(double watts, Objective objective) {
  energy_mj = watts * time_ms;
  cost = objective == Objective::kEnergyDelay ? energy_mj * time_ms : energy_mj;
}

std::string to_string(const Timing& timing) {
  return (timing.cost > 0 ? fmt::format("{:.4g} mJ in ", timing.energy_mj) : "") +
         fmt::format("{:.4g} ms", timing.time_ms);
}

Timing summarize(std::vector<double> samples_ms) {
  std::vector<double> sorted = samples_ms;
  std::ranges::sort(sorted);
  const size_t count = sorted.size();
  // The samples below the true median are binomial; this is its normal approximation, rounded outwards.
  const double rank = (static_cast<double>(count) - 1.96 * std::sqrt(static_cast<double>(count))) / 2;
  const auto outer = static_cast<size_t>(std::max(0.0, rank - 0.5));
  return {(sorted[(count - 1) / 2] + sorted[count / 2]) / 2, sorted[outer], sorted[count - 1 - outer],
          std::move(samples_ms)};
}

bool Outcome::ended_too_soon(const TimeLimits& limits, std::optional<double> best_ms) const {
  if (cutoff_ms && timing) {
    return timing->samples_ms.size() <= 1 &&
           (!best_ms || (*best_ms > *cutoff_ms && timing->time_ms <= kHopelessFactor * *best_ms));
  }
  return (compile_limit_s && *compile_limit_s < limits.compile_s) ||
         (launch_limit_s && *launch_limit_s < limits.launch_s);
}

Outcome failure(Status status, std::string evidence) {
  constexpr size_t kMostEvidenceBytes = 16 << 10;
  if (evidence.size() > kMostEvidenceBytes) {
    evidence.resize(kMostEvidenceBytes);
    evidence += "\n[the rest is cut]";
  }
  Outcome outcome;
  outcome.status = status;
  outcome.evidence = std::move(evidence);
  return outcome;
}

}  // namespace tunefarm
