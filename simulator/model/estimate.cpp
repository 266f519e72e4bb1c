#include "simulator/model/estimate.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace tunefarm::sim {
namespace {

// What one group demands of its compute unit. Times are in cycles.
struct Demand {
  double arithmetic;
  double load_store;  // excluding global requests
  double latency;
  double private_accesses;
};

// Computes a group's demand. Its arithmetic time is set by instruction issue or by the busiest pipe, and its
// latency by its slowest warp.
Demand demand_of(const Gpu& gpu, const Code& code, const GroupTrace& trace, const GroupWork& work,
                 const Occupancy& occupancy, const std::vector<double>& latencies) {
  const auto count = [&](Pipe pipe) { return work.instructions[static_cast<size_t>(pipe)]; };
  const auto on = [&](Pipe pipe, double lanes) { return count(pipe) * gpu.warp / lanes; };
  const double double_lanes =
      gpu.double_lanes > 0 ? gpu.double_lanes : gpu.float_lanes;  // literals are demoted
  // Any operand is as likely as another to be among those that were spilled.
  const double spills = (count(Pipe::kFloat) + count(Pipe::kDouble) + count(Pipe::kInteger)) *
                        static_cast<double>(occupancy.spilled) /
                        static_cast<double>(occupancy.spilled + occupancy.registers);
  const double issued = std::accumulate(work.instructions.begin(), work.instructions.end(), spills);

  double latency = 0;
  for (const WarpTrace& warp : trace.warps)
    latency = std::max(latency, cycles_alone(gpu, code, warp, latencies));

  const double private_accesses = work.private_accesses + spills;
  return {gpu.group_cycles + std::max({issued / gpu.issue_rate, on(Pipe::kFloat, gpu.float_lanes),
                                       on(Pipe::kDouble, double_lanes), on(Pipe::kInteger, gpu.integer_lanes),
                                       on(Pipe::kSpecial, gpu.special_lanes)}),
          (work.bank_turns + private_accesses * gpu.warp / gpu.access_lanes) * gpu.access_cycles,
          latency + gpu.group_cycles, private_accesses};
}

// Returns the 4-norm of the times, a smooth maximum. It exceeds the largest time when others come near it,
// because they never overlap perfectly.
double together(std::span<const double> times) {
  double sum = 0;
  for (const double time : times) sum += time * time * time * time;
  return std::sqrt(std::sqrt(sum));
}

}  // namespace

Estimate::Estimate(const Gpu& gpu, const Code& code, const Sample& sample, const Occupancy& of_launch,
                   const std::vector<size_t>& buffer_bytes, bool is_cache_cold)
    : occupancy(of_launch), groups(sample.groups) {
  std::vector<GroupWork> works;
  works.reserve(sample.wholes.size());
  for (const Sample::Whole& whole : sample.wholes) works.emplace_back(gpu, code, whole.trace);
  traffic = traffic_of(gpu, sample, works, buffer_bytes, is_cache_cold);

  // The replay gives each site's mean load latency, on which the groups' demands depend.
  std::vector<double> latencies(code.sites.size(), gpu.memory_latency);
  for (const auto& [site, of_site] : traffic.sites) latencies[site] = of_site.latency / of_site.requests;
  std::vector<Demand> demands;
  for (size_t whole = 0; whole < works.size(); ++whole)
    demands.push_back(demand_of(gpu, code, sample.wholes[whole].trace, works[whole], occupancy, latencies));

  // Each sampled wave is timed, and counted once for every wave that it stands for.
  std::vector<double> times(works.size());
  for (size_t index = 0; index < sample.waves.size(); ++index) {
    const Sample::Wave& wave = sample.waves[index];
    const Traffic::Wave& flow = traffic.waves[index];
    Demand sum{};
    double longest = 0;
    for (const Sample::Member& member : wave.members) {
      const Demand& like = demands[member.like];
      sum = {sum.arithmetic + member.work * like.arithmetic, sum.load_store + member.work * like.load_store,
             sum.latency + member.work * like.latency,
             sum.private_accesses + member.work * like.private_accesses};
      longest = std::max(longest, member.work * like.latency);
      times[member.like] += wave.weight * member.work;
    }

    // `of_fullest_unit` converts the wave's total cycles to microseconds on the unit with the most groups.
    const auto members = static_cast<double>(wave.members.size());
    const double of_fullest_unit = std::ceil(members / gpu.units) / members / gpu.clock_mhz;
    // While groups wait for a slot, a short one makes room for the next, so the mean latency counts. Only the
    // last wave waits for its longest group.
    const bool is_last = index + 1 == sample.waves.size() && wave.weight == 1;
    // Without an L2 cache, private memory accesses go to DRAM.
    const double private_us = gpu.l2_bytes > 0 ? 0
                                               : sum.private_accesses * 4 * gpu.warp /
                                                     (1000 * gpu.memory_gbps * gpu.memory_efficiency);
    const std::array<double, kBounds - 1> bounds{
        of_fullest_unit * sum.arithmetic,
        of_fullest_unit * (sum.load_store +
                           std::max(flow.transactions * gpu.access_cycles, flow.l2_bytes / gpu.link_bytes)),
        flow.memory_ns / 1000 + private_us, (is_last ? longest : sum.latency / members) / gpu.clock_mhz};

    time_us += wave.weight * together(bounds);
    for (size_t bound = 0; bound < bounds.size(); ++bound) bounds_us[bound] += wave.weight * bounds[bound];
    private_accesses += wave.weight * sum.private_accesses;
    l2_bytes += wave.weight * flow.l2_bytes;
    dram_bytes += wave.weight * flow.dram_bytes;
    transactions += wave.weight * flow.transactions;
  }

  time_us += bounds_us[static_cast<size_t>(Bound::kLaunch)] = gpu.launch_us;
  for (size_t whole = 0; whole < works.size(); ++whole) add(works[whole], times[whole]);
}

void Estimate::add(const GroupWork& work, double times) {
  for (size_t pipe = 0; pipe < kPipes; ++pipe) instructions[pipe] += times * work.instructions[pipe];
  busy_lanes += times * work.busy_lanes;
  for (const auto& [site, waste] : work.conflicts) {
    conflicts[site].actual += times * waste.actual;
    conflicts[site].minimum += times * waste.minimum;
  }
  for (const auto& [site, count] : work.splits) splits[site] += times * count;
}

}  // namespace tunefarm::sim
