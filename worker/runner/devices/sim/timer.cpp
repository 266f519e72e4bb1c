#include "worker/runner/devices/sim/timer.h"

#include <fmt/format.h>

#include <algorithm>

#include "simulator/model/findings.h"
#include "worker/runner/measure/contents.h"

namespace tunefarm::sim {
namespace {

// Returns a buffer's memory for tracing. Buffers that launches are to write hold zeros instead of poison:
// zero is harmless as an index, and takes no memory until it is touched.
Pages pages_for(const BoundArgument& buffer, const ProblemFiles& files) {
  Pages pages(std::max<size_t>(buffer.bytes(), 1));
  if (buffer.spec->fill != Fill::kPoison && (buffer.spec->fill != Fill::kConstant || buffer.low != 0))
    std::ranges::copy(initial_contents(buffer, files), pages.bytes().begin());
  return pages;
}

// Returns the name of an integer buffer that the launch reads, and that only the traced groups of earlier
// launches have written, if there is one.
std::optional<std::string> unwritten_indices(const Sample& sample, const Call& call, const Problem& problem) {
  for (const WarpTrace& warp : sample.wholes[0].trace.warps) {
    for (const Request& request : warp.requests) {
      if (request.region != Region::kGlobal || request.transfer != Transfer::kLoad) continue;
      const Argument& buffer =
          *std::ranges::find(problem.arguments, call.buffers[request.buffer].name, &Argument::name);
      if (buffer.fill == Fill::kPoison && !traits_of(buffer.type).is_floating_point) return buffer.name;
    }
  }
  return std::nullopt;
}

struct TimedLaunch {
  std::string kernel;
  double time_us;
  Analysis analysis;
};

// Merges the launches' analyses. The slowest gives the counters and the bottleneck, and the others add their
// findings if they take a notable share of the time.
Analysis joined(std::vector<TimedLaunch> launches, double total_us) {
  constexpr double kNotableShare = 0.2;
  if (launches.size() == 1) return launches[0].analysis;
  std::ranges::stable_sort(launches, std::greater(), &TimedLaunch::time_us);
  Analysis all{launches[0].analysis.counters, launches[0].analysis.bottleneck};
  for (const TimedLaunch& launch : launches) {
    if (&launch != launches.data() && launch.time_us < kNotableShare * total_us) break;
    all.findings.push_back(fmt::format("'{}' takes {:.0f}% of the time, bound by {}", launch.kernel,
                                       100 * launch.time_us / total_us, launch.analysis.bottleneck));
    for (const std::string& finding : launch.analysis.findings)
      all.findings.push_back(fmt::format("in '{}', {}", launch.kernel, finding));
  }
  return all;
}

}  // namespace

Timer::Result Timer::time(const Problem& problem, const Sizes& sizes, const Plan& plan, uint64_t limit) try {
  if (plan.launches.empty())
    throw VariantFailure(Status::kLaunchError, "it launches nothing, so it has no time");

  if (const std::string key = problem.hash + to_string(sizes); std::exchange(key_, key) != key)
    inputs_.clear();
  std::vector<Pages> scratch;
  std::vector<std::span<char>> memory(plan.arguments.size());
  for (size_t index = 0; index < plan.arguments.size(); ++index) {
    const BoundArgument& argument = plan.arguments[index];
    if (!argument.spec->is_buffer()) continue;
    if (argument.spec->is_shared() && !inputs_.contains(index))
      inputs_.emplace(index, pages_for(argument, problem.files));
    const Pages& pages = argument.spec->is_shared()
                             ? inputs_.at(index)
                             : scratch.emplace_back(pages_for(argument, problem.files));
    memory[index] = pages.bytes().first(argument.bytes());
  }

  // Trace a sample of each launch's work-groups, and estimate its time from that.
  Result result;
  std::vector<TimedLaunch> launches;
  double total_us = 0;
  for (const BoundKernel& bound : binder_.bind(plan, memory)) {
    const Code& code = bound.kernel->facts().code;
    const Occupancy occupancy(gpu_, volume_of(bound.call.items), bound.local_bytes, code.registers);
    Sample sample;
    const bool heeds_bounds = launches.empty() && !problem.allowed_hazards.contains(Hazard::kOutOfBounds);
    bound.kernel->trace(bound.call, static_cast<size_t>(gpu_.warp), heeds_bounds, [&](Tracer& tracer) {
      sample =
          take_sample(tracer, bound.call.groups, occupancy.groups * static_cast<size_t>(gpu_.units), limit);
    });

    std::vector<size_t> buffer_bytes;
    for (const Call::Buffer& buffer : bound.call.buffers) buffer_bytes.push_back(buffer.bytes.size());
    const Estimate estimate(gpu_, code, sample, occupancy, buffer_bytes,
                            plan.method.cold_cache && launches.empty());
    launches.push_back(
        {plan.launches[launches.size()].spec->kernel, estimate.time_us, analysis_of(gpu_, code, estimate)});
    if (const auto name =
            launches.size() > 1 ? unwritten_indices(sample, bound.call, problem) : std::nullopt) {
      launches.back().analysis.findings = {
          fmt::format("'{}' reads as zero, as earlier launches were only sampled: if addresses or branches "
                      "depend on it, this time is wrong",
                      *name)};
    }
    total_us += estimate.time_us;
    result.longest_item = std::max(result.longest_item, sample.longest_item);
  }

  result.time_ms = total_us / 1000;
  result.analysis = joined(std::move(launches), total_us);
  return result;
} catch (const Fault& fault) {
  throw failure_of(fault);
}

}  // namespace tunefarm::sim
