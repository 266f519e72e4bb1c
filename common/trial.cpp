#include "common/trial.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/statistics.h"

namespace tunefarm {

const char* to_string(Status status) {
  constexpr std::array<const char*, 7> kNames{"ok",           "wrong_result", "compile_error", "over_limits",
                                              "launch_error", "crash",        "timeout"};
  return kNames.at(static_cast<size_t>(status) - 1);
}

std::string Method::suffix() const {
  return (is_by_time() ? "" : "@" + objective) + (cold_cache ? "@cold" : "") +
         (keeps_entry_layouts ? "@entry" : "") + (allows_fp16_accumulation ? "@fp16" : "");
}

Metrics medians_of(const std::vector<Metrics>& samples) {
  std::map<std::string, std::vector<double>> by_name;
  for (const Metrics& sample : samples) {
    for (const auto& [name, value] : sample) by_name[name].push_back(value);
  }
  Metrics medians;
  for (auto& [name, values] : by_name) medians[name] = median_of(std::move(values));
  return medians;
}

std::string to_string(const Metrics& metrics) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : metrics) settings.push_back(fmt::format("{}={:.6g}", name, value));
  return fmt::format("{}", fmt::join(settings, " "));
}

std::string to_string(const Timing& timing) {
  return (timing.energy_mj ? fmt::format("{:.4g} mJ in ", *timing.energy_mj) : "") +
         fmt::format("{:.4g} ms", timing.time_ms) +
         (timing.metrics.empty() ? "" : " with " + to_string(timing.metrics));
}

Timing summarize(std::vector<double> samples_ms) {
  std::vector<double> sorted = samples_ms;
  std::ranges::sort(sorted);
  const size_t count = sorted.size();
  // The number of samples below the true median is binomial. The interval's ranks come from its normal
  // approximation, rounded outwards.
  const double rank = (static_cast<double>(count) - 1.96 * std::sqrt(static_cast<double>(count))) / 2;
  const auto outer = static_cast<size_t>(std::max(0.0, rank - 0.5));
  return {(sorted[(count - 1) / 2] + sorted[count / 2]) / 2, sorted[outer], sorted[count - 1 - outer],
          std::move(samples_ms)};
}

Timing median_timing(const std::vector<Timing>& timings) {
  std::vector<double> times_ms;
  std::vector<double> energies_mj;
  std::vector<double> costs;
  std::vector<double> clocks_mhz;
  std::vector<Metrics> metrics;
  for (const Timing& each : timings) {
    times_ms.push_back(each.time_ms);
    if (each.energy_mj) energies_mj.push_back(*each.energy_mj);
    if (each.cost) costs.push_back(*each.cost);
    if (each.clock_mhz) clocks_mhz.push_back(*each.clock_mhz);
    metrics.push_back(each.metrics);
  }

  Timing timing = summarize(std::move(times_ms));
  if (!energies_mj.empty()) timing.energy_mj = median_of(std::move(energies_mj));
  if (!costs.empty()) timing.cost = median_of(std::move(costs));
  if (!clocks_mhz.empty()) timing.clock_mhz = median_of(std::move(clocks_mhz));
  timing.metrics = medians_of(metrics);
  return timing;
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
  constexpr size_t kMaxEvidenceBytes = 16 << 10;
  if (evidence.size() > kMaxEvidenceBytes) {
    evidence.resize(kMaxEvidenceBytes);
    evidence += "\n[the rest is cut]";
  }
  Outcome outcome;
  outcome.status = status;
  outcome.evidence = std::move(evidence);
  return outcome;
}

}  // namespace tunefarm
