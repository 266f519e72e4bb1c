#include <fmt/core.h>

#include "common/launch/cuda/fit.h"
#include "worker/devices/cuda/launches.h"
#include "worker/measure/kernel_device.h"

namespace tunefarm {
namespace cuda {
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

  std::unique_ptr<DeviceMemory> allocate(size_t bytes, size_t margin) override {
    return std::make_unique<Memory>(tools_, bytes, margin);
  }

  std::unique_ptr<Mirror> mirror(std::string_view bytes) override { return make_mirror(tools_, bytes); }

  Compiled compile(const Plan& plan) override {
    const std::shared_ptr<const Cubin> cubin = cubin_for(plan);
    return {check_fit(plan, *cubin, limits_, capability_), cubin->compile_ms};
  }

  std::unique_ptr<Executable> prepare(const Plan& plan, std::span<DeviceMemory* const> memory) override {
    if (plan.method.needs_energy() && !sensors_.counts_energy()) {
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
  Sizes conditions() override { return sensors_.conditions(); }

 private:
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

FoundDevice found_as(std::string id, const Gpu& gpu, const Compiler& compiler) {
  return {std::move(id), gpu.describe(compiler), gpu.uuid(), compiler_id(gpu.target())};
}

}  // namespace
}  // namespace cuda

Inventory find_cuda_devices() {
  Inventory inventory;
  const std::vector<cuda::Gpu> gpus = cuda::Gpu::all();
  for (size_t ordinal = 0; ordinal < gpus.size(); ++ordinal) {
    const std::string id = fmt::format("cuda:{}", ordinal);
    try {
      inventory.devices.push_back(cuda::found_as(id, gpus[ordinal], cuda::Compiler(gpus[ordinal].target())));
    } catch (const std::runtime_error& error) {
      inventory.trouble = fmt::format("{} cannot be used: {}", id, error.what());
    }
  }
  if (gpus.empty()) inventory.trouble = "the driver reports no device";
  return inventory;
}

std::unique_ptr<Device> open_cuda_device(const DeviceSpec& spec) {
  const std::string uuid = DeviceName::parse(spec.id).path;
  for (const cuda::Gpu& gpu : cuda::Gpu::all()) {
    if (gpu.uuid() != uuid) continue;
    const cuda::Compiler compiler(gpu.target(), spec.cubin_folder);
    // As OpenCL spells it, so that both take turns on one card.
    std::string identity = uuid.substr(uuid.find('-'));
    std::erase(identity, '-');
    return make_kernel_device(std::make_unique<cuda::GpuAccelerator>(gpu, compiler),
                              cuda::found_as(spec.id, gpu, compiler), DeviceLock(identity));
  }
  throw std::runtime_error("the driver no longer reports it");
}

}  // namespace tunefarm
