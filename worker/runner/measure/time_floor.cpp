#include "worker/runner/measure/time_floor.h"

#include <fmt/format.h>

#include <algorithm>

#include "worker/runner/measure/peaks.h"

namespace tunefarm {
namespace {

// Returns the highest rate of arithmetic for the problem's types. Its narrowest input decides. Any float32
// may be split or rounded into halves, and integers may hold numbers of 4 bits, as may a program that
// declares no input.
double flops_per_second(const Problem& problem, const Peaks& peaks) {
  constexpr double kGainOfFourBits = 4;
  std::optional<double> highest;
  for (const Argument& argument : problem.arguments) {
    if (!argument.is_input()) continue;
    const ElementTraits& type = traits_of(argument.type);
    double rate = argument.type == ElementType::kFloat64 ? peaks.float64_flops : peaks.half_flops;
    if (!type.is_floating_point || type.bytes == 1) rate *= kGainOfFourBits;
    highest = std::max(highest.value_or(rate), rate);
  }
  return highest.value_or(kGainOfFourBits * peaks.half_flops);
}

double bytes_in_buffers(const Problem& problem, const Scope& scope) {
  double bytes = 0;
  for (const Argument& argument : problem.arguments) {
    if (argument.is_shared())
      bytes += argument.count.number(scope) * static_cast<double>(traits_of(argument.type).bytes);
  }
  return bytes;
}

// Returns the seconds that moving `traffic` bytes takes, of which `distinct` are not repeats. All pass the
// nearest cache. A farther level gives at least the distinct bytes that those before it cannot hold, and all
// levels work at once.
double seconds_to_move(double traffic, double distinct, const Peaks& peaks) {
  double seconds = 0;
  for (const Peaks::Level& level : peaks.levels) {
    seconds = std::max(seconds, traffic / level.bytes_per_second);
    distinct = std::max(distinct - level.capacity, 0.0);
    traffic = distinct;
  }
  return seconds;
}

}  // namespace

std::optional<TimeFloor> time_floor(const Problem& problem, const Sizes& sizes, const Descriptor& device) {
  if (!problem.flops && !problem.bytes) return std::nullopt;
  // Nothing keeps a program that is tuned on the processor from using a GPU.
  if (problem.runs_programs() && device.type == "cpu" && host_has_gpu()) return std::nullopt;
  const std::optional<Peaks> peaks = peaks_of(device);
  if (!peaks) return std::nullopt;

  const Scope scope = scope_of(sizes, {}, device.scope());
  const double flops = problem.flops ? problem.flops->number(scope) : 0;
  const double bytes = problem.bytes ? problem.bytes->number(scope) : 0;
  const double computing_s = flops / flops_per_second(problem, *peaks);
  const double moving_s = seconds_to_move(bytes, std::min(bytes, bytes_in_buffers(problem, scope)), *peaks);
  if (computing_s <= 0 && moving_s <= 0) return std::nullopt;

  if (computing_s > moving_s) {
    return TimeFloor{
        1e3 * computing_s,
        fmt::format("`flops` at the {:.0f} GFLOP/s that its fastest unit allows", flops / computing_s / 1e9)};
  }
  return TimeFloor{1e3 * moving_s, fmt::format("`bytes` at the {:.0f} GB/s that its caches and memory allow",
                                               bytes / moving_s / 1e9)};
}

}  // namespace tunefarm
