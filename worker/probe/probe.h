#pragma once

#include "simulator/gpu.h"
#include "worker/probe/strides.h"

// What microbenchmarks tell of a device. docs/probe.md has the methods.
namespace tunefarm::probe {

struct Findings {
  struct Cache {
    int64_t bytes;  // the largest power of two that fits
    double latency_ns;
  };
  // The tensor cores' speed on a 16 x 16 x 16 matrix product.
  struct TensorCores {
    double latency_cycles;
    double fmas_a_cycle;  // per compute unit
  };

  double launch_us = 0;
  double gbps = 0;
  double gflops = 0;
  std::optional<double> float64_gflops;
  std::vector<Cache> caches;
  double memory_latency_ns = 0;
  std::optional<int64_t> banks;
  StrideSweep strides;
  // These are measured only where kernels can use inline PTX.
  std::optional<double> clock_mhz;
  std::optional<TensorCores> fp32_sums;
  std::optional<TensorCores> fp16_sums;
};

// Runs all microbenchmarks on the runner's device. `on_begin` is told the name of each part as it starts.
Findings examine(ProbeRunner& runner, const std::function<void(const char*)>& on_begin);

// Returns a simulated GPU with the measured values. The others are assumed from the nearest built-in device.
sim::Gpu device_file_for(const Descriptor& device, const Findings& findings);

// Returns the path at which a data folder keeps a probed device's file.
std::filesystem::path probed_file(const std::filesystem::path& data_dir, const Descriptor& device);

}  // namespace tunefarm::probe
