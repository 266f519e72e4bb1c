#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/descriptor.h"

// A device file: all that the model knows of a GPU. docs/simulated.md explains each key.
namespace tunefarm::sim {

// A file has a table for each.
enum class Origin : uint8_t { kPublished, kMeasured, kFitted, kAssumed };
enum class Coalescing : uint8_t { kStrict, kSegments, kLines, kSectors };
enum class AddressHash : uint8_t { kNone, kXor, kMix };

// Latencies are in cycles.
struct Gpu {
  std::string model;
  std::string vendor;
  std::string type = "gpu";
  std::string generation;
  std::map<std::string, Origin> origins;  // by key

  double units = 0, clock_mhz = 0, warp = 0, issue_rate = 0;
  double float_lanes = 0, double_lanes = 0, integer_lanes = 0, special_lanes = 0, arithmetic_latency = 0;
  double group_items = 0, group_local_bytes = 0, item_registers = 0;
  double unit_items = 0, unit_groups = 0, unit_local_bytes = 0, unit_registers = 0;
  double launch_us = 0, group_cycles = 0;

  double access_lanes = 0, access_cycles = 0, banks = 0, bank_bytes = 0, local_latency = 0;
  Coalescing coalescing = Coalescing::kSectors;
  double sector_bytes = 0, link_bytes = 0;
  double l1_bytes = 0, l1_latency = 0, l2_bytes = 0, l2_gbps = 0, l2_latency = 0, atomic_cycles = 0;

  double memory_mib = 0, memory_gbps = 0, memory_efficiency = 0, memory_latency = 0;
  double partitions = 0, partition_bytes = 0, partition_queue = 0;
  AddressHash hash = AddressHash::kNone;
  std::vector<uint64_t> hash_masks;
  double row_bytes = 0, open_rows = 0, row_ns = 0;

  double tensor_units = 0, tensor_fmas = 0;
  double tensor_fp32_latency = 0, tensor_fp32_initiation = 0, tensor_fp16_latency = 0,
         tensor_fp16_initiation = 0;

  // Throws InputError, at `place`, for a value outside the key's range.
  void set(double Gpu::*member, double value, Origin origin, const Place& place);
  // The same values for another model, of which none is known.
  [[nodiscard]] Gpu as_assumption_for(const Descriptor& device) const;
  [[nodiscard]] double gflops(double lanes) const { return 2 * lanes * units * clock_mhz / 1000; }
  [[nodiscard]] Descriptor descriptor() const;
};

// Throws InputError.
Gpu parse_gpu(const std::string& text, const std::string& file);
std::string to_toml(const Gpu& gpu);

std::vector<std::string> built_in_gpus();
// A built-in name in any letter case, or a path. Throws InputError.
Gpu find_gpu(const std::string& name_or_path);
// The same, or that of a built-in TPU or IPU.
Descriptor find_simulated(const std::string& name_or_path);
// Those of GPUs, TPUs and IPUs.
std::vector<std::string> simulated_names();
// The name in lower case, or the absolute path.
std::string lasting_name(const std::string& name_or_path);
// The built-in one that is most like it.
Gpu nearest_gpu(const Descriptor& device);
// What is assumed of a device until an import or a probe tells more.
Gpu assumed_gpu(const Descriptor& device);

}  // namespace tunefarm::sim
