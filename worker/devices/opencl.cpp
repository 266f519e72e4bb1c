#include "common/launch/opencl.h"

#include <fmt/core.h>

#include "worker/device.h"
#include "worker/measure/kernel_device.h"

namespace tunefarm {

Inventory find_opencl_devices() {
  std::vector<FoundDevice> found;
  for (cl_device_id device : opencl::list_devices()) {
    found.push_back({fmt::format("opencl:{}", found.size()), opencl::describe(device)});
  }
  return {found, found.empty()
                     ? "no OpenCL driver reports a device; Debian's pocl-opencl-icd is one for any processor"
                     : ""};
}

std::unique_ptr<Device> open_opencl_device(const DeviceSpec& spec) {
  const size_t index = DeviceName::parse(spec.id).index.value_or(0);
  const std::vector<cl_device_id> devices = opencl::list_devices();
  if (index >= devices.size()) throw std::runtime_error(fmt::format("there is no opencl:{}", index));
  Descriptor descriptor = opencl::describe(devices[index]);
  DeviceLock lock(descriptor.type == "cpu" ? "" : opencl::physical_identity(devices[index]));
  return make_kernel_device(opencl::open_accelerator(devices[index]), {spec.id, std::move(descriptor)},
                            std::move(lock));
}

}  // namespace tunefarm
