#include "worker/phases.h"

#include <fmt/format.h>

#include <cmath>

#include "common/system.h"

namespace tunefarm {

double preparation_limit_s(const TimeLimits& limits) {
  return 5 * std::max(limits.compile_s, limits.launch_s);
}

Outcome timed_out(Phase::Kind kind, const TimeLimits& limits) {
  if (kind == Phase::LAUNCHING) {
    Outcome outcome =
        failure(Status::kTimeout, fmt::format("a launch took over {:g} s (--timeout)", limits.launch_s));
    outcome.launch_limit_s = limits.launch_s;
    return outcome;
  }
  Outcome outcome =
      failure(Status::kTimeout,
              kind == Phase::PREPARING
                  ? "filling or reading the buffers did not end"
                  : fmt::format("compiling took over {:g} s (--compile-timeout)", limits.compile_s));
  outcome.compile_limit_s = limits.compile_s;
  // Some drivers never show that a first launch has begun, so this may have been the kernel.
  if (kind == Phase::STARTING) outcome.launch_limit_s = limits.launch_s;
  return outcome;
}

void PhaseReporter::set_subject(size_t config, const Sizes& sizes,
                                const std::optional<std::string>& optional_case) {
  phase_.clear_optional_case();
  if (optional_case) phase_.set_optional_case(*optional_case);
  phase_.set_config(static_cast<uint32_t>(config));
  phase_.set_sizes(to_string(sizes));
  announced_at_ = 0;
}

void PhaseReporter::enter(Phase::Kind kind, size_t launches) {
  double limit_s = preparation_limit_s(limits_);
  if (kind == Phase::COMPILING) limit_s = limits_.compile_s;
  if (kind == Phase::REFERENCE) limit_s = reference_limit_s();
  if (kind == Phase::STARTING) limit_s = limits_.compile_s + limits_.launch_s;
  if (kind == Phase::LAUNCHING) limit_s = limits_.launch_s * static_cast<double>(launches);
  const double now = steady_seconds();
  if (kind == phase_.kind() && limit_s == phase_.limit_s() && now - announced_at_ < kRepeatSeconds) return;
  phase_.set_kind(kind);
  phase_.set_limit_s(limit_s);
  announced_at_ = now;
  send_(phase_);
}

void PhaseReporter::enter_replayed(Phase::Kind kind, std::optional<double> compiled_ms) {
  phase_.set_kind(kind);
  phase_.set_limit_s(INFINITY);
  Phase announced = phase_;
  if (compiled_ms) announced.set_compiled_ms(*compiled_ms);
  send_(announced);
}

}  // namespace tunefarm
