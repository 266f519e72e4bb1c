#include "backends/opencl/opencl.h"

#include <fmt/core.h>

#include "worker/device.h"
#include "worker/measure/kernel_device.h"

namespace tunefarm {
namespace {

// A processor cannot be timed while others compile, and PoCL compiles at the first launch.
FoundDevice found_as(const std::string& id, cl_device_id device) {
  Descriptor descriptor = opencl::describe(device);
  const bool compiles_ahead = descriptor.type != "cpu" && !opencl::is_pocl(device);
  std::string lock_name = descriptor.type == "cpu" ? "" : opencl::physical_identity(device);
  return {id, std::move(descriptor), "", compiles_ahead ? id : "", std::move(lock_name)};
}

}  // namespace

Inventory find_opencl_devices() {
  std::vector<FoundDevice> found;
  for (cl_device_id device : opencl::list_devices()) {
    found.push_back(found_as(fmt::format("opencl:{}", found.size()), device));
  }
  return {found, found.empty()
                     ? "no OpenCL driver reports a device; Debian's pocl-opencl-icd is one for any processor"
                     : ""};
}

std::unique_ptr<Device> open_opencl_device(const DeviceSpec& spec) {
  const size_t index = DeviceName::parse(spec.id).index.value_or(0);
  const std::vector<cl_device_id> devices = opencl::list_devices();
  if (index >= devices.size()) throw std::runtime_error(fmt::format("there is no opencl:{}", index));
  FoundDevice found = found_as(spec.id, devices[index]);
  DeviceLock lock(found.lock_name);
  return make_kernel_device(opencl::open_accelerator(devices[index], spec.binary_folder("opencl")),
                            std::move(found), std::move(lock), spec);
}

}  // namespace tunefarm
