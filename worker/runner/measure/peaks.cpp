#include "worker/runner/measure/peaks.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>

#include "common/text.h"

namespace tunefarm {
namespace {

constexpr double kBytesInMib = 1 << 20;
constexpr double kBoundless = std::numeric_limits<double>::infinity();

// Each figure is at least that of the best card of these generations, overclocked.
struct GpuPeaks {
  std::string_view vendor;
  std::string_view generations;  // separated by spaces
  double gigahertz;
  // These two are for one compute unit and cycle. The second allows for emulation on integer tensor cores.
  double half_flops;
  double float64_flops;
  double shared_cache_mib;
  double memory_gbps;
};

// AMD's OpenCL counts two of RDNA's compute units as one.
constexpr auto kGpuPeaks = std::to_array<GpuPeaks>({
    {"nvidia", "tesla fermi kepler maxwell pascal", 2.4, 512, 128, 4, 850},
    {"nvidia", "volta turing", 2.4, 1024, 128, 6, 1250},
    {"nvidia", "ampere", 2.4, 2048, 256, 48, 2600},
    {"nvidia", "ada", 3.4, 1024, 128, 96, 1350},
    {"nvidia", "hopper", 2.2, 4096, 512, 60, 5200},
    {"nvidia", "blackwell", 3.4, 8192, 1024, 192, 8600},
    {"amd", "gcn1 gcn2 gcn3 gcn4 gcn5", 2.4, 256, 64, 4, 1350},
    {"amd", "rdna1 rdna2 rdna3 rdna4", 3.6, 4096, 512, 136, 1200},
    {"amd", "cdna1 cdna2", 2.0, 1024, 256, 16, 3500},
    {"amd", "cdna3 cdna4", 2.6, 4096, 512, 288, 8600},
});

std::optional<Peaks> peaks_of_gpu(const Descriptor& device) {
  constexpr double kOwnCacheBytes = 256 << 10;
  constexpr double kOwnCacheBytesPerCycle = 256;
  constexpr double kSharedCacheBytesPerCycle = 128;
  const auto* row = std::ranges::find_if(kGpuPeaks, [&](const GpuPeaks& each) {
    return each.vendor == device.vendor &&
           std::ranges::count(split(each.generations, ' '), device.generation) > 0;
  });
  if (row == kGpuPeaks.end()) return std::nullopt;

  const auto units = static_cast<double>(device.limits.compute_units);
  const double cycles = units * row->gigahertz * 1e9;
  return Peaks{cycles * row->half_flops,
               cycles * row->float64_flops,
               {{units * kOwnCacheBytes, cycles * kOwnCacheBytesPerCycle},
                {row->shared_cache_mib * kBytesInMib, cycles * kSharedCacheBytesPerCycle},
                {kBoundless, row->memory_gbps * 1e9}}};
}

// Returns false only where the processor is seen to lack a unit such as AMX. Apple's is not listed anywhere,
// so any processor but an x86 may have one.
bool may_have_matrix_unit() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with("flags")) return line.find(" amx_") != std::string::npos;
  }
  return true;
}

// Returns the size of one cache of this machine. One that is not reported may hold anything.
double host_cache_bytes(int level) {
  const auto bytes = static_cast<double>(sysconf(level));
  return bytes > 0 ? bytes : kBoundless;
}

// The figures are those of the widest cores at a clock that none sustains. A virtual machine hides which
// cores share a cache, so each is taken to have all of its own.
Peaks peaks_of_host(double cores) {
  constexpr double kHertz = 6.5e9;
  // These are for one core and cycle. Two vector multiply-adds and two additions of 512 bits can run at once.
  constexpr double kVectorHalfFlops = 192;
  constexpr double kVectorFloat64Flops = 48;
  constexpr double kMatrixHalfFlops = 2048;
  constexpr double kMatrixFloat64Flops = 256;
  constexpr std::array kBytesPerCycle{256.0, 128.0, 48.0, 24.0};

  const double cycles = cores * kHertz;
  const bool has_matrix_unit = may_have_matrix_unit();
  return {cycles * (has_matrix_unit ? kMatrixHalfFlops : kVectorHalfFlops),
          cycles * (has_matrix_unit ? kMatrixFloat64Flops : kVectorFloat64Flops),
          {{cores * host_cache_bytes(_SC_LEVEL1_DCACHE_SIZE), cycles * kBytesPerCycle[0]},
           {cores * host_cache_bytes(_SC_LEVEL2_CACHE_SIZE), cycles * kBytesPerCycle[1]},
           {cores * host_cache_bytes(_SC_LEVEL3_CACHE_SIZE), cycles * kBytesPerCycle[2]},
           {kBoundless, cycles * kBytesPerCycle[3]}}};
}

}  // namespace

std::optional<Peaks> peaks_of(const Descriptor& device) {
  if (device.is_replay() || device.is_simulated() || device.limits.compute_units <= 0) return std::nullopt;
  if (device.type == "cpu") return peaks_of_host(static_cast<double>(device.limits.compute_units));
  return device.type == "gpu" ? peaks_of_gpu(device) : std::nullopt;
}

bool host_has_gpu() {
  constexpr std::array kDeviceFiles{"/dev/nvidiactl", "/dev/kfd", "/dev/dxg", "/dev/dri/renderD128",
                                    "/dev/accel"};
  return std::ranges::any_of(kDeviceFiles, [](const char* file) { return access(file, F_OK) == 0; });
}

}  // namespace tunefarm
