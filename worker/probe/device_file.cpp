// Turns a probe's findings into a device file.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/text.h"
#include "worker/probe/probe.h"

namespace tunefarm::probe {
namespace {

using sim::Gpu;

// Sets a member to a measured value, rounded to four digits unless it is whole. If the model rejects the
// value, the member stays assumed.
void set_measured(Gpu& gpu, double Gpu::*member, double value) {
  try {
    const bool is_whole = value == static_cast<double>(static_cast<int64_t>(value));
    gpu.set(member, is_whole ? value : *parse_number<double>(fmt::format("{:.4g}", value)),
            sim::Origin::kMeasured, {});
  } catch (const InputError&) {
    return;
  }
}

void set_unit(Gpu& gpu, const DeviceLimits& limits, const Findings& findings) {
  set_measured(gpu, &Gpu::units, static_cast<double>(limits.compute_units));
  set_measured(gpu, &Gpu::group_items, static_cast<double>(limits.max_group_size));
  set_measured(gpu, &Gpu::group_local_bytes, static_cast<double>(limits.local_memory));
  gpu.unit_items = std::max(gpu.unit_items, gpu.group_items);
  gpu.unit_local_bytes = std::max(gpu.unit_local_bytes, gpu.group_local_bytes);
  set_measured(gpu, &Gpu::launch_us, findings.launch_us);
  if (findings.clock_mhz) set_measured(gpu, &Gpu::clock_mhz, *findings.clock_mhz);
  set_measured(gpu, &Gpu::float_lanes, findings.gflops / gpu.gflops(1));
  set_measured(gpu, &Gpu::double_lanes, findings.float64_gflops.value_or(0) / gpu.gflops(1));
  gpu.issue_rate = std::max(gpu.issue_rate, gpu.float_lanes / gpu.warp);
  if (findings.banks) set_measured(gpu, &Gpu::banks, static_cast<double>(*findings.banks));
}

// Sets the caches, the memory and its partitions. The model has two cache levels: one in each compute unit,
// and one that all share.
void set_memory(Gpu& gpu, const DeviceLimits& limits, const Findings& findings) {
  constexpr int64_t kMaxOfAUnit = 256 << 10;
  const auto cycles = [&](double nanoseconds) { return nanoseconds * gpu.clock_mhz / 1000; };
  set_measured(gpu, &Gpu::l1_bytes, 0);
  set_measured(gpu, &Gpu::l2_bytes, 0);
  for (const auto& [bytes, latency_ns] : findings.caches) {
    set_measured(gpu, bytes <= kMaxOfAUnit ? &Gpu::l1_bytes : &Gpu::l2_bytes, static_cast<double>(bytes));
    set_measured(gpu, bytes <= kMaxOfAUnit ? &Gpu::l1_latency : &Gpu::l2_latency, cycles(latency_ns));
  }

  set_measured(gpu, &Gpu::memory_mib, static_cast<double>(limits.max_buffer >> 20));
  set_measured(gpu, &Gpu::memory_latency, cycles(findings.memory_latency_ns));
  const double l2_ratio = std::max(gpu.l2_gbps / gpu.memory_gbps, 2.0);
  set_measured(gpu, &Gpu::memory_gbps, findings.gbps);
  set_measured(gpu, &Gpu::memory_efficiency, 1);
  gpu.l2_gbps = std::ceil(l2_ratio * gpu.memory_gbps);

  const StrideSweep& sweep = findings.strides;
  gpu.hash = sweep.partitions ? sim::AddressHash::kNone : sim::AddressHash::kMix;
  gpu.hash_masks.clear();
  if (!sweep.partitions) return;
  gpu.origins["hash"] = sim::Origin::kMeasured;
  set_measured(gpu, &Gpu::partitions, static_cast<double>(*sweep.partitions));
  set_measured(gpu, &Gpu::partition_bytes, static_cast<double>(sweep.partition_bytes));
}

// Sets the tensor cores' timings. The device file gives them per hardware instruction, of which a 16 x 16 x
// 16 product takes several.
void set_tensor_cores(Gpu& gpu, const Findings& findings) {
  constexpr double kFmasOfAProduct = 4096;
  const auto set = [&](const Findings::TensorCores& cores, double Gpu::*latency, double Gpu::*initiation) {
    set_measured(gpu, initiation, gpu.tensor_units * gpu.tensor_fmas / cores.fmas_a_cycle);
    set_measured(gpu, latency,
                 std::max(cores.latency_cycles * gpu.tensor_fmas / kFmasOfAProduct, gpu.*initiation));
  };
  if (findings.fp32_sums) set(*findings.fp32_sums, &Gpu::tensor_fp32_latency, &Gpu::tensor_fp32_initiation);
  if (findings.fp16_sums) set(*findings.fp16_sums, &Gpu::tensor_fp16_latency, &Gpu::tensor_fp16_initiation);
  if (!findings.fp32_sums) gpu.tensor_units = 0;
}

}  // namespace

Gpu device_file_for(const Descriptor& device, const Findings& findings) {
  Gpu gpu = sim::assumed_gpu(device);
  set_unit(gpu, device.limits, findings);
  set_memory(gpu, device.limits, findings);
  set_tensor_cores(gpu, findings);
  return gpu;
}

std::filesystem::path probed_file(const std::filesystem::path& data_dir, const Descriptor& device) {
  constexpr size_t kDigits = 16;
  return data_dir / "devices" / (device.device_class().substr(0, kDigits) + ".toml");
}

}  // namespace tunefarm::probe
