#pragma once

#include "simulator/model/occupancy.h"
#include "simulator/model/traffic.h"

namespace tunefarm::sim {

// The resources that may limit the speed of a launch.
enum class Bound : uint8_t { kArithmetic, kLoadStore, kMemory, kLatency, kLaunch };
constexpr size_t kBounds = 5;

// The predicted time and counters of one launch, extrapolated from a sample to the whole launch. It is an
// analytical bottleneck model: the time of a wave is a smooth maximum of its bounds.
struct Estimate {
  // `buffer_bytes` has the size of each of the call's buffers. With `is_cache_cold`, no data is left in the
  // L2 cache from an earlier launch.
  Estimate(const Gpu& gpu, const Code& code, const Sample& sample, const Occupancy& of_launch,
           const std::vector<size_t>& buffer_bytes, bool is_cache_cold);

  [[nodiscard]] double us_of(Bound bound) const { return bounds_us[static_cast<size_t>(bound)]; }

  double time_us = 0;
  std::array<double, kBounds> bounds_us{};  // the time that each bound would take alone
  Occupancy occupancy;
  size_t groups;
  Traffic traffic;
  double l2_bytes = 0;
  double dram_bytes = 0;
  double transactions = 0;
  std::array<double, kPipes> instructions{};  // warp instructions, by pipe
  double busy_lanes = 0;                      // active lanes, summed over those instructions
  double private_accesses = 0;
  std::map<uint32_t, GroupWork::Waste> conflicts;  // bank turns, by site
  std::map<uint32_t, double> splits;               // divergent branches, by site

 private:
  void add(const GroupWork& work, double times);
};

}  // namespace tunefarm::sim
