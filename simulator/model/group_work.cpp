#include "simulator/model/group_work.h"

#include <algorithm>
#include <bit>

namespace tunefarm::sim {
namespace {

constexpr uint32_t kWidestAccess = 16;

double pieces_of(const Request& request) {
  const uint32_t pieces = (request.bytes + kWidestAccess - 1) / kWidestAccess;
  return pieces;
}

}  // namespace

GroupWork::GroupWork(const Gpu& gpu, const Code& code, const GroupTrace& trace) {
  constexpr uint32_t kRequestsInARound = 8;
  // Barriers passed, and then requests since.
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
          // A constant that all lanes share is an operand like a register.
          if (request->region == Region::kLocal || use.turns > use.min_turns)
            bank_turns += step.weight * static_cast<double>(use.turns);
          conflicts[step.site].actual += step.weight * static_cast<double>(use.turns);
          conflicts[step.site].least += step.weight * static_cast<double>(use.min_turns);
        }
      }
      instructions[static_cast<size_t>(site.pipe)] += step.weight * count;
      busy_lanes += step.weight * count * std::popcount(step.lanes);
      if (site.pipe == Pipe::kBarrier) moment = {moment.first + 1, 0};
      const uint64_t staying = index + 1 < warp.steps.size() ? step.lanes & warp.steps[index + 1].lanes : 0;
      if (site.pipe == Pipe::kBranch && staying != 0 && staying != step.lanes)
        splits[step.site] += step.weight;
    }
  }
  for (auto& [moment, requests] : by_moment) {
    if (moment.second % kRequestsInARound == 0) rounds.emplace_back();
    std::ranges::move(requests, std::back_inserter(rounds.back()));
  }
}

// Instructions wait for their inputs. Between two branches or barriers, a compiler is taken to order them
// well.
double cycles_alone(const Gpu& gpu, const Code& code, const WarpTrace& warp,
                    const std::vector<double>& latencies) {
  constexpr size_t kLoadsInFlight = 32;
  const double issue_cycles = std::max(1.0, 1 / gpu.issue_rate);
  std::vector<double> ready(code.sites.size());
  std::array<double, kLoadsInFlight> loads{};
  size_t load_count = 0;
  double fence = 0;   // nothing starts before it
  double issued = 0;  // when all so far have started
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
