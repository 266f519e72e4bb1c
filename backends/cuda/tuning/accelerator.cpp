#include "backends/cuda/tuning/accelerator.h"

#include <algorithm>

#include "backends/cuda/fit.h"
#include "backends/cuda/tuning/data_tools.h"
#include "backends/cuda/tuning/launches.h"
#include "backends/cuda/tuning/programs.h"

namespace tunefarm::cuda {
namespace {

size_t free_bytes() {
  size_t free = 0;
  size_t total = 0;
  check(driver().MemGetInfo(&free, &total), "asking for the free memory");
  return free;
}

class GpuAccelerator final : public Accelerator {
 public:
  GpuAccelerator(const Gpu& gpu, Compiler compiler)
      : compiler_(std::move(compiler)),
        limits_(gpu.describe_for_programs().limits),
        capability_(gpu.target().capability),
        tools_(gpu, compiler_),
        data_tools_(tools_),
        stopwatch_(tools_),
        sensors_(gpu.uuid()) {}

  std::unique_ptr<DeviceMemory> allocate(size_t bytes, size_t margin, size_t /*argument*/) override {
    return std::make_unique<Memory>(tools_, bytes, margin, &data_tools_);
  }

  [[nodiscard]] std::optional<size_t> own_memory_bytes() const override { return memory_bytes_; }
  void unload_programs() override { programs_.clear(); }

  Compiled compile(const Plan& plan) override {
    const std::shared_ptr<const Cubin> cubin = programs_.cubin_for(plan);
    return {check_fit(plan, *cubin, limits_, capability_), cubin->compile_ms};
  }

  std::unique_ptr<Executable> prepare(const Plan& plan, std::span<DeviceMemory* const> memory) override {
    if (std::ranges::count(plan.metrics, kWatts) > 0 && !sensors_.counts_energy()) {
      throw InputError(Place{plan.method.is_by_time() ? "[measure]" : "--objective"},
                       "this device tells no energy: that takes NVML, and a whole card from Volta on");
    }
    compile(plan);
    std::vector<Binding> bindings;
    for (size_t index = 0; index < memory.size(); ++index) {
      bindings.push_back(
          {memory[index] != nullptr ? static_cast<Memory*>(memory[index])->seen_by_kernels() : 0,
           plan.arguments[index].low});
    }
    return std::make_unique<Launches>(Launches::Instruments{tools_, stopwatch_, sensors_}, plan,
                                      programs_.loaded(plan), std::move(bindings));
  }

  bool is_throttled() override { return sensors_.is_throttled(); }
  std::optional<CoreClock> core_clock() override { return sensors_.core_clock(); }
  Sizes conditions() override { return sensors_.conditions(); }

 private:
  Compiler compiler_;
  DeviceLimits limits_;
  int capability_;
  Tools tools_;
  DataTools data_tools_;
  Stopwatch stopwatch_;
  Sensors sensors_;
  RecentPrograms programs_{compiler_, limits_};
  size_t memory_bytes_ = free_bytes();
};

}  // namespace

std::unique_ptr<Accelerator> open_accelerator(const Gpu& gpu, Compiler compiler) {
  return std::make_unique<GpuAccelerator>(gpu, std::move(compiler));
}

}  // namespace tunefarm::cuda
