#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/descriptor.h"

// Device files, which hold all that the performance model knows of a GPU. docs/simulated.md explains each
// key.
namespace tunefarm::sim {

// Where a value comes from. A device file has one TOML table for each origin.
enum class Origin : uint8_t { kPublished, kMeasured, kFitted, kAssumed };
// The rule by which a warp's accesses merge into transactions, from the oldest GPUs to the newest.
enum class Coalescing : uint8_t { kStrict, kSegments, kLines, kSectors };
// How addresses are spread over the memory partitions.
enum class AddressHash : uint8_t { kNone, kXor, kMix };

// The parameters of a simulated GPU, named as in its device file. Latencies are in cycles.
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

  // Sets a numeric parameter and records its origin. Throws InputError, at `place`, if the key does not allow
  // the value.
  void set(double Gpu::*member, double value, Origin origin, const Place& place);
  // Returns a copy that has the identity of `device`, with every value marked as assumed.
  [[nodiscard]] Gpu as_assumption_for(const Descriptor& device) const;
  // Returns the peak GFLOP/s with `lanes` lanes per compute unit. A multiply-add counts as two operations.
  [[nodiscard]] double gflops(double lanes) const { return 2 * lanes * units * clock_mhz / 1000; }
  // Returns the simulated device's descriptor. Its driver string holds the simulation's version and a hash of
  // the parameters, so it changes when either does.
  [[nodiscard]] Descriptor descriptor() const;
};

// Parses the text of a device file. `file` names it in errors. Throws InputError.
Gpu parse_gpu(const std::string& text, const std::string& file);
std::string to_toml(const Gpu& gpu);

std::vector<std::string> built_in_gpus();
// Loads a GPU by its built-in name, in any letter case, or by the path of its device file. Throws InputError.
Gpu find_gpu(const std::string& name_or_path);
// Returns the descriptor of a built-in TPU or IPU, or else of the GPU that find_gpu() loads.
Descriptor find_simulated(const std::string& name_or_path);
// Returns the names of all built-in GPUs, TPUs and IPUs.
std::vector<std::string> simulated_names();
// Returns a name that is valid from any working directory: a built-in name in lower case, or an absolute
// path.
std::string canonical_name(const std::string& name_or_path);
// Returns the built-in GPU that is most like the device, by generation, then vendor, then compute units.
Gpu nearest_gpu(const Descriptor& device);
// Returns the parameters to assume for a device until an import or a probe gives better ones.
Gpu assumed_gpu(const Descriptor& device);

}  // namespace tunefarm::sim
