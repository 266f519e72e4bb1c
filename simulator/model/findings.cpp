#include "simulator/model/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tunefarm::sim {
namespace {

// These are the ratios of actual to ideal cost from which an imbalance, or a waste, is reported.
constexpr double kUneven = 1.25;
constexpr double kNotable = 1.5;
constexpr size_t kMaxOfAKind = 3;

double share(double part, double whole) { return whole > 0 ? part / whole : 0; }

// Explains an estimate. Each find_* method looks for one kind of inefficiency and adds its findings.
class Analyst {
 public:
  Analyst(const Gpu& gpu, const Code& code, const Estimate& estimate)
      : gpu_(gpu),
        code_(code),
        estimate_(estimate),
        traffic_(estimate.traffic),
        instructions_(std::accumulate(estimate.instructions.begin(), estimate.instructions.end(), 0.0)) {}

  Analysis run() {
    find_camping();
    find_scattered_accesses();
    find_bank_conflicts();
    find_idle_lanes();
    find_idle_units();
    find_private_memory();
    std::ranges::stable_sort(found_, std::greater(), &Finding::us);
    Analysis analysis{counters(), bottleneck()};
    for (Finding& finding : found_) analysis.findings.push_back(std::move(finding.text));
    return analysis;
  }

 private:
  struct Finding {
    double us;  // the time that it may cost; used only to sort the findings
    std::string text;
  };
  // Waste summed by source location, because unrolling makes several sites from one line.
  using ByPlace = std::map<std::string, GroupWork::Waste>;

  [[nodiscard]] double resident_groups() const {
    return std::min(static_cast<double>(estimate_.occupancy.groups),
                    std::ceil(static_cast<double>(estimate_.groups) / gpu_.units));
  }
  [[nodiscard]] double occupancy() const {
    return resident_groups() * static_cast<double>(estimate_.occupancy.warps) * gpu_.warp / gpu_.unit_items;
  }
  [[nodiscard]] double lane_use() const { return share(estimate_.busy_lanes, instructions_ * gpu_.warp); }

  [[nodiscard]] double excess_turns() const {
    double excess = 0;
    for (const auto& entry : estimate_.conflicts) excess += entry.second.actual - entry.second.minimum;
    return excess;
  }
  [[nodiscard]] double us_of_turns(double turns) const {
    return turns * gpu_.access_cycles / std::min(gpu_.units, static_cast<double>(estimate_.groups)) /
           gpu_.clock_mhz;
  }
  // Returns the fraction of the bytes moved in global transactions that the lanes asked for.
  [[nodiscard]] double used_share() const {
    GroupWork::Waste bytes;
    for (const auto& entry : traffic_.sites)
      bytes = {bytes.actual + entry.second.moved_bytes, bytes.minimum + entry.second.used_bytes};
    return bytes.actual > 0 ? bytes.minimum / bytes.actual : 1;
  }

  // Returns true if atomics are most of the transactions, or are enough to explain unevenly loaded
  // partitions.
  [[nodiscard]] bool is_busy_with_atomics() const {
    double balance = 0;
    for (const auto& entry : traffic_.sites)
      balance += (entry.second.transfer == Transfer::kAtomic ? 1 : -1) * entry.second.transactions;
    return balance > 0 ||
           (traffic_.unevenness > kNotable && std::ranges::any_of(traffic_.sites, [&](const auto& entry) {
              return entry.second.transfer == Transfer::kAtomic &&
                     entry.second.transactions * traffic_.unevenness > estimate_.transactions;
            }));
  }
  [[nodiscard]] bool are_conflicts_of_atomics() const {
    double excess = 0;
    for (const auto& [site, waste] : estimate_.conflicts)
      excess += code_.sites[site].is_atomic ? waste.actual - waste.minimum : 0;
    return excess > excess_turns() / 2;
  }

  // Names the largest bound, or the inefficiency that is its likely cause.
  [[nodiscard]] const char* bottleneck() const {
    const bool is_scattered = used_share() < 1 / (2 * kNotable);
    switch (static_cast<Bound>(std::ranges::max_element(estimate_.bounds_us) - estimate_.bounds_us.begin())) {
      case Bound::kArithmetic:
        return lane_use() < 1 / kNotable ? "idle lanes" : "instruction throughput";
      case Bound::kLoadStore:
        if (us_of_turns(excess_turns()) > estimate_.us_of(Bound::kLoadStore) / 3)
          return are_conflicts_of_atomics() ? "atomics" : "bank conflicts";
        return is_scattered ? "uncoalesced accesses" : "load/store throughput";
      case Bound::kMemory:
        if (is_busy_with_atomics()) return "atomics";
        if (traffic_.unevenness > std::max(kNotable, 1 / used_share())) return "partition camping";
        if (is_scattered) return "uncoalesced accesses";
        return traffic_.is_l2_the_busier ? "L2 bandwidth" : "memory bandwidth";
      case Bound::kLatency:
        return "latency";
      default:
        return "launch cost";
    }
  }

  // Returns the counters that docs/simulated.md lists.
  [[nodiscard]] Config counters() const {
    Config all;
    const auto add = [&](const char* name, double amount) {
      constexpr double kPlaces = 1000;
      all.emplace_back(name, Value(std::round(amount * kPlaces) / kPlaces));
    };
    const auto count = [&](const char* name, double amount) {
      all.emplace_back(name, Value(static_cast<int64_t>(std::min(amount + 0.5, 0x1p62))));
    };

    constexpr std::array<const char*, kBounds> kNames{"arithmetic_us", "load_store_us", "memory_us",
                                                      "latency_us", "launch_us"};
    for (size_t bound = 0; bound < kBounds; ++bound) add(kNames[bound], estimate_.bounds_us[bound]);
    count("warp_instructions", instructions_);
    add("lane_use", lane_use());
    add("occupancy", occupancy());
    count("transactions", estimate_.transactions);
    add("transaction_use", used_share());
    count("l2_bytes", gpu_.l2_bytes > 0 ? estimate_.l2_bytes : 0);
    count("dram_bytes", estimate_.dram_bytes);
    add("partition_unevenness", traffic_.unevenness);
    count("bank_conflicts", excess_turns());
    count("private_accesses", estimate_.private_accesses);
    return all;
  }

  // If memory takes at least half the time, reports contended atomics, DRAM row misses and partition camping.
  void find_camping() {
    constexpr double kOfAPartition = 4096;  // bytes per partition below which camping is not reported
    if (estimate_.us_of(Bound::kMemory) < estimate_.time_us / 2) return;
    if (is_busy_with_atomics()) {
      const auto busiest = std::ranges::max_element(traffic_.sites, {}, [](const auto& entry) {
        return std::pair(entry.second.transfer, entry.second.transactions);
      });
      found_.push_back({estimate_.time_us, fmt::format("the atomics at {} wait for each other",
                                                       code_.sites[busiest->first].place)});
      return;
    }

    const double lost_us = estimate_.us_of(Bound::kMemory) * (1 - 1 / traffic_.unevenness);
    if (traffic_.share_of_opening_rows > 0.2 && !traffic_.is_l2_the_busier) {
      found_.push_back(
          {estimate_.us_of(Bound::kMemory) / traffic_.unevenness * traffic_.share_of_opening_rows,
           fmt::format(
               "the groups in flight work far apart, so {:.0f}% of the memory's time goes to opening rows",
               100 * traffic_.share_of_opening_rows)});
    }

    if (traffic_.unevenness < kUneven || estimate_.l2_bytes < kOfAPartition * gpu_.partitions) return;
    const size_t before = found_.size();
    for (size_t kind = 0; kind < traffic_.first_wave_bytes.size(); ++kind) {
      const std::vector<double>& bytes = traffic_.first_wave_bytes[kind];
      const auto used =
          static_cast<double>(std::ranges::count_if(bytes, [](double each) { return each > 0; }));
      if (std::ranges::max(bytes) < kOfAPartition || used * kUneven > gpu_.partitions) continue;
      found_.push_back({lost_us, fmt::format("all {} of the first wave go to {} of {} partitions",
                                             kind == 0 ? "loads" : "stores", used, gpu_.partitions)});
    }
    if (found_.size() == before) {
      found_.push_back(
          {lost_us,
           fmt::format(
               "the accesses in flight queue at a few of the {} partitions, which takes {:.1f}x as long",
               gpu_.partitions, traffic_.unevenness)});
    }
  }

  // Adds findings for the few places that waste most. `us_of_each` is the cost of one unit of waste.
  template <class Wording>
  void add_worst(const ByPlace& places, double us_of_each, const Wording& wording) {
    std::vector<Finding> all;
    for (const auto& [place, waste] : places) {
      if (waste.minimum > 0 && waste.actual >= kNotable * waste.minimum)
        all.push_back(
            {(waste.actual - waste.minimum) * us_of_each, wording(place, waste.actual / waste.minimum)});
    }
    std::ranges::stable_sort(all, std::greater(), &Finding::us);
    std::copy_n(all.begin(), std::min(all.size(), kMaxOfAKind), std::back_inserter(found_));
  }

  // Reports the loads and stores that are poorly coalesced.
  void find_scattered_accesses() {
    constexpr std::array kKinds{"loads", "stores"};
    ByPlace places;
    double all_bytes = 0;
    for (const auto& [site, of_site] : traffic_.sites) {
      if (of_site.transfer == Transfer::kAtomic) continue;
      // A broadcast does not count as waste: lanes that share one word use the rest of its sector in later
      // loads.
      const bool is_broadcast = of_site.transactions <= of_site.requests * gpu_.warp / gpu_.access_lanes &&
                                of_site.transfer == Transfer::kLoad;
      GroupWork::Waste& waste = places[fmt::format(
          "{} at {}", kKinds.at(static_cast<size_t>(of_site.transfer)), code_.sites[site].place)];
      waste = {waste.actual + of_site.moved_bytes,
               waste.minimum + (is_broadcast ? of_site.moved_bytes : of_site.used_bytes)};
      all_bytes += of_site.moved_bytes;
    }

    add_worst(places,
              share(std::max(estimate_.us_of(Bound::kMemory), estimate_.us_of(Bound::kLoadStore)), all_bytes),
              [](const std::string& place, double factor) {
                return fmt::format("the {} are not coalesced: they move {:.2g}x the bytes that they use",
                                   place, factor);
              });
  }

  void find_bank_conflicts() {
    ByPlace places;
    for (const auto& [site, waste] : estimate_.conflicts) {
      GroupWork::Waste& sum =
          places[(code_.sites[site].is_atomic ? "conflict of atomics at " : "bank conflict at ") +
                 code_.sites[site].place];
      if (waste.actual > waste.minimum) sum = {sum.actual + waste.actual, sum.minimum + waste.minimum};
    }
    add_worst(places, us_of_turns(1), [](const std::string& place, double ways) {
      return fmt::format("{:.3g}-way {}", std::round(10 * ways) / 10, place);
    });
  }

  void find_idle_lanes() {
    if (lane_use() > 1 / kUneven) return;
    const auto worst =
        std::ranges::max_element(estimate_.splits, {}, [](const auto& entry) { return entry.second; });
    found_.push_back(
        {estimate_.us_of(Bound::kArithmetic) * (1 - lane_use()),
         fmt::format("{:.0f}% of a warp's {} lanes are idle: {}", 100 * (1 - lane_use()), gpu_.warp,
                     worst == estimate_.splits.end()
                         ? "its groups do not fill their warps"
                         : "warps diverge, most often at " + code_.sites[worst->first].place)});
  }

  void find_idle_units() {
    const double waiting_us = estimate_.us_of(Bound::kLatency);
    if (static_cast<double>(estimate_.groups) < gpu_.units) {
      found_.push_back({estimate_.time_us, fmt::format("its groups keep {} of {} compute units busy",
                                                       estimate_.groups, gpu_.units)});
    } else if (occupancy() < 1 / kNotable && waiting_us > estimate_.time_us / 2) {
      const bool lacks_groups = resident_groups() < static_cast<double>(estimate_.occupancy.groups);
      found_.push_back(
          {waiting_us * (1 - occupancy()),
           fmt::format("too few warps hide the latencies: occupancy is {:.0f}%, limited by {}",
                       100 * occupancy(),
                       lacks_groups ? "the size of the launch" : estimate_.occupancy.limited_by)});
    }
  }

  void find_private_memory() {
    const Occupancy& occupancy = estimate_.occupancy;
    const double us = us_of_turns(estimate_.private_accesses);
    if (occupancy.spilled > 0) {
      found_.push_back({us, fmt::format("an item needs about {} registers and gets {}, so it spills",
                                        occupancy.registers + occupancy.spilled, occupancy.registers)});
    } else if (estimate_.private_accesses > instructions_ / 20) {
      found_.push_back({us, "a private array or volatile variable lies in memory, not in registers"});
    }
  }

  const Gpu& gpu_;
  const Code& code_;
  const Estimate& estimate_;
  const Traffic& traffic_;
  double instructions_;
  std::vector<Finding> found_;
};

}  // namespace

Analysis analysis_of(const Gpu& gpu, const Code& code, const Estimate& estimate) {
  return Analyst(gpu, code, estimate).run();
}

}  // namespace tunefarm::sim
