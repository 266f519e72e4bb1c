// Holds the first device's tools for filling and comparing against the host's code, for every element type.
// usage: data_checks opencl|cuda ELEMENTS
#include "backends/opencl/opencl.h"
#include "backends/registry.h"
#include "tests/support/device_data.h"

namespace tunefarm::test {
namespace {

// PoCL's buffers would be left to the host, so it is made to run the kernels that a GPU runs.
std::unique_ptr<Accelerator> open_first_device(const std::string& backend) {
  if (backend == "opencl")
    return opencl::open_accelerator(opencl::list_devices().at(0), nullptr, opencl::BufferHome::kDevice);
  const Backend& driver = backend_called(backend);
  return driver.open(driver.list_devices().devices.at(0).uuid.value(), nullptr).accelerator;
}

}  // namespace
}  // namespace tunefarm::test

int main(int count, char** words) try {
  using namespace tunefarm;
  if (count != 3) throw std::runtime_error("usage: data_checks opencl|cuda ELEMENTS");
  const std::unique_ptr<Accelerator> device = test::open_first_device(words[1]);
  for (const ElementTraits& type : element_types())
    test::DeviceDataCheck(*device, type, std::stoul(words[2])).run();
  const char* log = std::getenv("OCLGRIND_LOG");
  if (log != nullptr && std::filesystem::file_size(log) > 0) throw std::runtime_error("Oclgrind objects");
  fmt::print("the device agrees with the host on {} types\n", element_types().size());
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
