#include <fmt/core.h>

#include "worker/devices/cuda/accelerator.h"
#include "worker/measure/kernel_device.h"

namespace tunefarm {
namespace cuda {
namespace {

FoundDevice found_as(std::string id, const Gpu& gpu, const Compiler& compiler) {
  // As OpenCL spells it, so that both take turns on one card.
  std::string lock_name = gpu.uuid().substr(gpu.uuid().find('-'));
  std::erase(lock_name, '-');
  return {std::move(id), gpu.describe(compiler), gpu.uuid(), compiler_id(gpu.target()), std::move(lock_name)};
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
    const cuda::Compiler compiler(gpu.target(), spec.cubin_folder());
    const FoundDevice found = cuda::found_as(spec.id, gpu, compiler);
    return make_kernel_device(cuda::open_accelerator(gpu, compiler), found, DeviceLock(found.lock_name),
                              spec);
  }
  throw std::runtime_error("the driver no longer reports it");
}

}  // namespace tunefarm
