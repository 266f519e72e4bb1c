#include "backends/opencl/opencl.h"
#include "backends/registry.h"
#include "tests/gpu_checks/checks.h"
#include "tests/support/device_data.h"

namespace tunefarm::bench {
namespace {

std::vector<cl_device_id> opencl_devices() try {
  return opencl::list_devices();
} catch (const std::runtime_error&) {
  return {};  // the machine has no OpenCL
}

// The tools that fill and compare give the host's bits, through CUDA and through any OpenCL driver of a
// GPU.
std::string data_on_the_card(const TestedGpu& gpu) {
  std::vector<std::unique_ptr<Accelerator>> devices;
  devices.push_back(backend_called("cuda").open(gpu.device.at("uuid"), nullptr).accelerator);
  for (cl_device_id device : gpu.is_rehearsal ? std::vector<cl_device_id>() : opencl_devices()) {
    if (opencl::describe(device).type == "gpu") devices.push_back(opencl::open_accelerator(device));
  }
  for (const std::unique_ptr<Accelerator>& device : devices) {
    for (const ElementTraits& type : element_types())
      test::DeviceDataCheck(*device, type, gpu.is_rehearsal ? 2101 : 5'000'011).run();
  }
  return fmt::format("every type agrees with the host, through CUDA and on {} OpenCL devices",
                     devices.size() - 1);
}

}  // namespace

void check_data_tools(const TestedGpu& gpu, Report& report) {
  report.check("data on the card", [&] { return data_on_the_card(gpu); });
}

}  // namespace tunefarm::bench
