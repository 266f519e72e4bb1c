#include "common/launch/opencl.h"

#include <fmt/core.h>

#include "worker/device.h"
#include "worker/measure/kernel_device.h"

namespace tunefarm {

std::vector<FoundDevice> find_opencl_devices() {
  std::vector<FoundDevice> found;
  for (cl_device_id device : opencl::list_devices()) {
    found.push_back({fmt::format("opencl:{}", found.size()), opencl::describe(device)});
  }
  if (found.empty()) {
    throw std::runtime_error(
        "no OpenCL driver reports a device; Debian's pocl-opencl-icd is one for any processor");
  }
  return found;
}

std::unique_ptr<Device> open_opencl_device(size_t index) {
  const std::vector<cl_device_id> devices = opencl::list_devices();
  if (index >= devices.size()) throw std::runtime_error(fmt::format("there is no opencl:{}", index));
  Descriptor descriptor = opencl::describe(devices[index]);
  DeviceLock lock(descriptor.type == "cpu" ? "" : opencl::physical_identity(devices[index]));
  return make_kernel_device(opencl::open_accelerator(devices[index]), std::move(descriptor), std::move(lock));
}

}  // namespace tunefarm
