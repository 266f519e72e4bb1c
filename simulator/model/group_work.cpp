#include "simulator/model/group_work.h"

#include <algorithm>
#include <bit>

namespace tunefarm::sim {
namespace {

constexpr uint32_t kWidestAccess = 16;

// Returns the number of load or store instructions that a request needs.
double pieces_of(const Request& request) {
  const uint32_t pieces = (request.bytes + kWidestAccess - 1) / kWidestAccess;
  return pieces;
}

}  // namespace

GroupWork::GroupWork(const Gpu& gpu, const Code& code, const GroupTrace& trace) {
  constexpr uint32_t kRequestsInARound = 8;
  // The warps' global requests are interleaved by moment: the number of barriers that the warp has passed,
  // and then the number of its requests since the last one.
  std::map<std::pair<uint32_t, uint32_t>, Round> by_moment;
  for (const WarpTrace& warp : trace.warps) {
    std::pair<uint32_t, uint32_t> moment;
    std::vector<uint32_t> occurrences(code.sites.size());
    auto request = warp.requests.begin();
    for (uint32_t index = 0; index < warp.steps.size(); ++index) {
      const Step& step = warp.steps[index];
      const Site& site = code.sites[step.site];
      double count = site.pipe == Pipe::kMemory ? 0 : site.count;
      for (; request != warp.requests.end() && request->step == index; ++request) {
        count += pieces_of(*request);
        if (request->region == Region::kGlobal) {
          by_moment[moment].push_back(
              {&*request, {gpu, *request}, step.site, occurrences[step.site]++, step.weight});
          ++moment.second;
        } else if (request->region == Region::kPrivate) {
          private_accesses += step.weight * std::max(1U, request->bytes / 4);
        } else {
          const BankUse use = use_of_banks(gpu, *request);
          // A constant that all lanes share costs no turn, because it is an operand like a register.
          if (request->region == Region::kLocal || use.turns > use.min_turns)
            bank_turns += step.weight * static_cast<double>(use.turns);
          conflicts[step.site].actual += step.weight * static_cast<double>(use.turns);
          conflicts[step.site].minimum += step.weight * static_cast<double>(use.min_turns);
        }
      }

      instructions[static_cast<size_t>(site.pipe)] += step.weight * count;
      busy_lanes += step.weight * count * std::popcount(step.lanes);
      if (site.pipe == Pipe::kBarrier) moment = {moment.first + 1, 0};
      // A branch diverged if some of its lanes, but not all, run the next step.
      const uint64_t staying = index + 1 < warp.steps.size() ? step.lanes & warp.steps[index + 1].lanes : 0;
      if (site.pipe == Pipe::kBranch && staying != 0 && staying != step.lanes)
        splits[step.site] += step.weight;
    }
  }

  // Consecutive moments form a round, and a barrier starts a new one.
  for (auto& [moment, requests] : by_moment) {
    if (moment.second % kRequestsInARound == 0) rounds.emplace_back();
    std::ranges::move(requests, std::back_inserter(rounds.back()));
  }
}

// This is a scoreboard model: an instruction starts when its inputs are ready, and a global load also waits
// for a free slot. Between two branches or barriers, the compiler is assumed to schedule instructions well.
double cycles_alone(const Gpu& gpu, const Code& code, const WarpTrace& warp,
                    const std::vector<double>& latencies) {
  constexpr size_t kLoadsInFlight = 32;
  const double issue_cycles = std::max(1.0, 1 / gpu.issue_rate);
  std::vector<double> ready(code.sites.size());
  std::array<double, kLoadsInFlight> loads{};
  size_t load_count = 0;
  double fence = 0;   // no instruction starts before this cycle
  double issued = 0;  // the cycle by which all instructions so far have started
  double cycles = 0;

  auto request = warp.requests.begin();
  for (uint32_t index = 0; index < warp.steps.size(); ++index) {
    const Step& step = warp.steps[index];
    const Site& site = code.sites[step.site];
    double start = site.pipe == Pipe::kNone ? 0 : fence;
    for (const uint32_t input : site.inputs) start = std::max(start, ready[input]);
    double latency = site.depth * gpu.arithmetic_latency;
    for (; request != warp.requests.end() && request->step == index; ++request) {
      if (request->transfer == Transfer::kStore) continue;
      latency = request->region == Region::kGlobal ? latencies[step.site] : gpu.local_latency;
      if (request->region != Region::kGlobal) continue;
      double& slot = loads[load_count++ % kLoadsInFlight];
      start = std::max(start, slot);
      slot = start + latency;
    }
    ready[step.site] = start + latency;

    if (site.pipe == Pipe::kNone) continue;
    const double before = issued;
    issued = std::max(issued + site.count * issue_cycles, start);
    if (site.pipe == Pipe::kBranch || site.pipe == Pipe::kBarrier) fence = issued += latency;
    cycles += step.weight * (issued - before);
  }
  return cycles;
}

}  // namespace tunefarm::sim
