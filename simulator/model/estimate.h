#pragma once

#include "simulator/model/occupancy.h"
#include "simulator/model/traffic.h"

namespace tunefarm::sim {

// What may bound a launch.
enum class Bound : uint8_t { kArithmetic, kLoadStore, kMemory, kLatency, kLaunch };
constexpr size_t kBounds = 5;

// The model's verdict on one launch. Amounts are for all of it.
struct Estimate {
  Estimate(const Gpu& gpu, const Code& code, const Sample& sample, const Occupancy& of_launch,
           const std::vector<size_t>& buffer_bytes, bool is_cache_cold);

  [[nodiscard]] double us_of(Bound bound) const { return bounds_us[static_cast<size_t>(bound)]; }

  double time_us = 0;
  std::array<double, kBounds> bounds_us{};  // what each would take by itself
  Occupancy occupancy;
  size_t groups;
  Traffic traffic;
  double l2_bytes = 0;
  double dram_bytes = 0;
  double transactions = 0;
  std::array<double, kPipes> instructions{};
  double busy_lanes = 0;
  double private_accesses = 0;
  std::map<uint32_t, GroupWork::Waste> conflicts;
  std::map<uint32_t, double> splits;

 private:
  void add(const GroupWork& work, double times);
};

}  // namespace tunefarm::sim
