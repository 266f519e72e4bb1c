#include "backends/cuda/tuning/accelerator.h"

#include <algorithm>

#include "backends/cuda/fit.h"
#include "backends/cuda/tuning/launches.h"

namespace tunefarm::cuda {
namespace {

class GpuAccelerator final : public Accelerator {
 public:
  GpuAccelerator(const Gpu& gpu, Compiler compiler)
      : compiler_(std::move(compiler)),
        limits_(gpu.describe(compiler_).limits),
        capability_(gpu.target().capability),
        tools_(gpu, compiler_),
        stopwatch_(tools_),
        sensors_(gpu.uuid()) {}

  std::unique_ptr<DeviceMemory> allocate(size_t bytes, size_t margin, size_t /*argument*/) override {
    return std::make_unique<Memory>(tools_, bytes, margin);
  }

  std::unique_ptr<Mirror> mirror(std::string_view bytes) override { return make_mirror(tools_, bytes); }

  Compiled compile(const Plan& plan) override {
    const std::shared_ptr<const Cubin> cubin = cubin_for(plan);
    return {check_fit(plan, *cubin, limits_, capability_), cubin->compile_ms};
  }

  std::unique_ptr<Executable> prepare(const Plan& plan, std::span<DeviceMemory* const> memory) override {
    const std::vector<std::string> metrics = Objective::named(plan.method.objective).metrics();
    if (std::ranges::count(metrics, kWatts) > 0 && !sensors_.counts_energy()) {
      throw InputError(Place{"--objective"},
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
                                      Program(cubin_for(plan), limits_), std::move(bindings));
  }

  bool is_throttled() override { return sensors_.is_throttled(); }
  std::optional<CoreClock> core_clock() override { return sensors_.core_clock(); }
  Sizes conditions() override { return sensors_.conditions(); }

 private:
  // Returns the plan's cubin. The latest one is kept, since compile() and prepare() both need it.
  std::shared_ptr<const Cubin> cubin_for(const Plan& plan) {
    const Unit unit = unit_of(plan);
    if (std::string key = compiler_.key_of(unit); key != latest_key_) {
      latest_ = compiler_.compile(unit);
      latest_key_ = std::move(key);
    }
    return latest_;
  }

  Compiler compiler_;
  DeviceLimits limits_;
  int capability_;
  Tools tools_;
  Stopwatch stopwatch_;
  Sensors sensors_;
  std::string latest_key_;
  std::shared_ptr<const Cubin> latest_;
};

}  // namespace

std::unique_ptr<Accelerator> open_accelerator(const Gpu& gpu, Compiler compiler) {
  return std::make_unique<GpuAccelerator>(gpu, std::move(compiler));
}

}  // namespace tunefarm::cuda
