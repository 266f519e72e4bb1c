#include "worker/probe/probe.h"

#include <algorithm>
#include <bit>
#include <set>

namespace tunefarm::probe {
namespace {

constexpr int64_t kMiB = 1 << 20;

// Returns how many work-groups fill every compute unit.
int64_t groups_to_fill(const ProbeRunner& runner) {
  constexpr int64_t kItemsOfAUnit = 4096;
  return runner.device().limits.compute_units * kItemsOfAUnit / runner.group_items();
}

int64_t bytes_up_to(const ProbeRunner& runner, int64_t wanted) {
  return static_cast<int64_t>(
      std::bit_floor(static_cast<uint64_t>(std::min(wanted, runner.device().limits.max_buffer / 2))));
}

// Returns the time of one round. The number of rounds, `a`, is raised until the launch is long enough to time
// well.
double ms_of_a_round(ProbeRunner& runner, Experiment experiment) {
  constexpr double kLongEnoughMs = 5;
  constexpr double kMaxRounds = 1 << 28;
  const double first = runner.time_ms(experiment) / static_cast<double>(experiment.a);
  experiment.a =
      static_cast<int64_t>(std::clamp(kLongEnoughMs / first, static_cast<double>(experiment.a), kMaxRounds));
  return runner.time_ms(experiment) / static_cast<double>(experiment.a);
}

// Returns the best memory bandwidth in GB/s, over load widths and access patterns.
double bandwidth_of(ProbeRunner& runner) {
  constexpr int64_t kLoadsOfAnItem = 16;
  const int64_t bytes = bytes_up_to(runner, 512 * kMiB);
  double best = 0;
  for (const int64_t width : std::set<int64_t>{4, runner.device().limits.vector_width}) {
    for (const int64_t far_apart : {0, 1}) {
      const int64_t groups = bytes / (4 * width * kLoadsOfAnItem * runner.group_items());
      const double time_ms = runner.time_ms(
          {{{"STREAM", 1}, {"WIDTH", width}}, far_apart, 0, bytes, groups, runner.group_items()});
      best = std::max(best, static_cast<double>(bytes) / time_ms / 1e6);
    }
  }
  return best;
}

// Returns the peak GFLOP/s, over scalars and native vectors.
double peak_of(ProbeRunner& runner, bool is_float64) {
  constexpr int64_t kFlopsOfARound = 192;
  const int64_t native = std::max<int64_t>(runner.device().limits.vector_width / (is_float64 ? 2 : 1), 1);
  double best = 0;
  for (const int64_t width : std::set<int64_t>{1, native}) {
    const Experiment experiment{{{"ARITHMETIC", 1}, {"WIDTH", width}, {"FLOAT64", is_float64 ? 1 : 0}},
                                16,
                                1000,
                                4096,
                                groups_to_fill(runner),
                                runner.group_items()};
    const auto flops = static_cast<double>(kFlopsOfARound * width * experiment.groups * experiment.items);
    best = std::max(best, flops / ms_of_a_round(runner, experiment) / 1e6);
  }
  return best;
}

// Finds the caches by pointer chasing over buffers of doubling size. A cache ends where a load's latency
// jumps.
void find_caches(ProbeRunner& runner, Findings& findings) {
  constexpr double kJump = 1.4;
  constexpr int64_t kLineBytes = 128;
  std::vector<Findings::Cache> sweep;
  for (int64_t bytes = 4096; bytes <= bytes_up_to(runner, 256 * kMiB); bytes *= 2) {
    const int64_t lines = bytes / kLineBytes;
    const int64_t loads = std::max(lines, std::clamp<int64_t>(8 * lines, 1 << 15, 1 << 19));
    sweep.push_back({bytes, 1e6 * runner.time_ms({{{"CHASE", 1}}, loads, lines - 1, bytes}) /
                                static_cast<double>(loads)});
  }

  // Remove noise by making the latencies monotonic: no size is really slower than a larger one.
  for (size_t at = sweep.size() - 1; at > 0; --at)
    sweep[at - 1].latency_ns = std::min(sweep[at - 1].latency_ns, sweep[at].latency_ns);

  const auto rise_after = [&](size_t at) {
    return at < sweep.size() - 1 ? sweep[at + 1].latency_ns / sweep[at].latency_ns : 1;
  };
  for (size_t at = 0; at < sweep.size(); ++at) {
    if (rise_after(at) >= std::max({kJump, rise_after(at - 1), rise_after(at + 1)}))
      findings.caches.push_back(sweep[at]);
  }
  findings.memory_latency_ns = sweep.back().latency_ns;
}

// Returns the number of local memory banks, or nothing if no bank conflicts show. Conflicts grow with the
// stride until it is the number of banks, and an odd stride has none.
std::optional<int64_t> banks_of(ProbeRunner& runner) {
  constexpr int64_t kMaxBanks = 64;
  constexpr int64_t kLocalBytes = 9000;
  if (runner.device().limits.local_memory < kLocalBytes) return std::nullopt;
  const auto time_at = [&](int64_t stride) {
    return runner.time_ms({{{"BANKS", 1}}, 256, stride, 4096, groups_to_fill(runner), runner.group_items()});
  };
  const double worst = std::min(time_at(kMaxBanks), time_at(kMaxBanks));
  if (worst < 2 * time_at(kMaxBanks + 1)) return std::nullopt;
  int64_t banks = kMaxBanks;
  while (banks > 2 && time_at(banks / 2) > 0.75 * worst) banks /= 2;
  return banks;
}

// Measures latency with one chain of products in one warp, and throughput with several chains on a full
// device.
Findings::TensorCores tensor_cores_of(ProbeRunner& runner, double clock_mhz, bool has_fp16_sums) {
  constexpr int64_t kChains = 4;
  constexpr int64_t kFmasOfAProduct = 4096;
  constexpr int64_t kWarp = 32;
  const auto cycles_of_a_round = [&](int64_t chains, int64_t groups, int64_t items) {
    const Sizes macros{{"TENSOR", 1}, {"CHAINS", chains}, {"FP16_SUMS", has_fp16_sums ? 1 : 0}};
    return 1000 * clock_mhz * ms_of_a_round(runner, {macros, 4, 0, 4096, groups, items});
  };
  const int64_t warps_of_a_unit =
      groups_to_fill(runner) * runner.group_items() / kWarp / runner.device().limits.compute_units;
  return {cycles_of_a_round(1, 1, kWarp),
          static_cast<double>(warps_of_a_unit * kChains * kFmasOfAProduct) /
              cycles_of_a_round(kChains, groups_to_fill(runner), runner.group_items())};
}

}  // namespace

Findings examine(ProbeRunner& runner, const std::function<void(const char*)>& on_begin) {
  const Descriptor& device = runner.device();
  Findings findings{.launch_us = 1000 * runner.launch_ms()};
  on_begin("bandwidth");
  findings.gbps = bandwidth_of(runner);
  on_begin("arithmetic");
  findings.gflops = peak_of(runner, false);
  if (device.limits.has_float64 != 0) findings.float64_gflops = peak_of(runner, true);
  on_begin("caches");
  find_caches(runner, findings);
  on_begin("banks");
  findings.banks = banks_of(runner);
  on_begin("partitions");
  findings.strides = sweep_strides(runner);
  if (!backend_has(device.backend, Capability::kInlinePtx)) return findings;

  on_begin("clock and tensor cores");
  findings.clock_mhz = 1 / (1000 * ms_of_a_round(runner, {{{"SPIN", 1}}, 1'000'000}));
  if (std::set<std::string>{"tesla", "fermi", "kepler", "maxwell", "pascal"}.contains(device.generation))
    return findings;
  findings.fp32_sums = tensor_cores_of(runner, *findings.clock_mhz, false);
  findings.fp16_sums = tensor_cores_of(runner, *findings.clock_mhz, true);
  return findings;
}

}  // namespace tunefarm::probe
