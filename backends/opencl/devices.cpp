#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdlib>

#include "backends/opencl/opencl.h"
#include "common/hardware/buffer_limit.h"
#include "common/hardware/host.h"
#include "common/hardware/identity.h"
#include "common/text.h"

#include <CL/cl_ext.h>

namespace tunefarm::opencl {
namespace {

bool has_extension(cl_device_id device, std::string_view name) {
  const auto extensions = device_info<std::string>(device, CL_DEVICE_EXTENSIONS);
  return std::ranges::count(split(extensions, ' '), name) > 0;
}

std::string type_of(cl_device_id device) {
  const auto type = device_info<cl_device_type>(device, CL_DEVICE_TYPE);
  if ((type & CL_DEVICE_TYPE_GPU) != 0) return "gpu";
  return (type & CL_DEVICE_TYPE_CPU) != 0 ? "cpu" : "accelerator";
}

DeviceReport report_of(cl_device_id device) {
  DeviceReport report;
  report.vendor = device_info<std::string>(device, CL_DEVICE_VENDOR);
  report.name = device_info<std::string>(device, CL_DEVICE_NAME);
  report.type = type_of(device);
  // A CPU device is the host's CPU, so ask the host. OpenCL has no query for its family, a compiler that is
  // older than the CPU names an earlier one, and a runtime may give its own maker as the vendor.
  if (const auto host = hardware::host_processor(); host && report.type == "cpu") {
    report.vendor = host->vendor;
    report.processor = host->cpuid;
  }
  if (is_nvidia(device)) {
    report.compute_capability = {device_info<cl_int>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV),
                                 device_info<cl_int>(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV)};
  }
  if (is_amd(device)) {
    report.board = unless_empty(device_info<std::string>(device, CL_DEVICE_BOARD_NAME_AMD));
  }
  return report;
}

DeviceDetails details_of(cl_device_id device) {
  DeviceDetails details{device_info<std::string>(device, CL_DEVICE_VERSION)};
  if (type_of(device) == "gpu" && has_extension(device, "cl_intel_device_attribute_query")) {
    // A query that fails gives 0.
    if (const auto id = device_info<cl_uint>(device, CL_DEVICE_ID_INTEL); id != 0) details.pci_id = id;
  }
  return details;
}

// Returns a suffix for the driver's text that identifies the chip. One name, such as a cloud's "AMD EPYC",
// may stand for different chips, which must not share a device class.
std::string chip_of(const DeviceReport& report, const DeviceDetails& details) {
  if (report.processor) return " on CPUID " + cpuid_text(*report.processor);
  if (details.pci_id) return fmt::format(" on {:#x}", *details.pci_id);
  return report.board ? " on " + report.name : "";
}

// Returns the size of the largest work-group. To the standard query, AMD's driver gives only the size that it
// prefers.
int64_t max_group_size_of(cl_device_id device) {
  const auto standard = device_info<int64_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  if (!is_amd(device)) return standard;
  return std::max(standard, device_info<int64_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD));
}

int64_t max_buffer_of(cl_device_id device) {
  const auto bytes = device_info<int64_t>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  return is_nvidia(device) || is_amd(device) ? rounded_buffer_limit(bytes) : bytes;
}

}  // namespace

std::vector<cl_device_id> list_devices() {
  std::vector<cl_device_id> devices;
  cl_uint count = 0;
  if (api().clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS) return devices;
  std::vector<cl_platform_id> platforms(count);
  api().clGetPlatformIDs(count, platforms.data(), nullptr);
  for (cl_platform_id platform : platforms) {
    if (api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    devices.resize(devices.size() + count);
    api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data() + devices.size() - count,
                         nullptr);
  }
  return devices;
}

Descriptor describe(cl_device_id device) {
  const DeviceReport report = report_of(device);
  const DeviceDetails details = details_of(device);
  Descriptor descriptor = identify(report, details);
  descriptor.backend = "opencl";
  descriptor.driver = fmt::format("{} {} ({}){}", platform_text(device, CL_PLATFORM_NAME),
                                  device_info<std::string>(device, CL_DRIVER_VERSION),
                                  trimmed(details.version), chip_of(report, details));
  if (const char* flags = std::getenv("POCL_EXTRA_BUILD_FLAGS")) {
    descriptor.driver += fmt::format(" {}", flags);
  }

  const auto max_extents = device_info<std::array<int64_t, 8>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  descriptor.limits = {.max_group_size = max_group_size_of(device),
                       .max_group_size_x = max_extents[0],
                       .max_group_size_y = max_extents[1],
                       .max_group_size_z = max_extents[2],
                       .local_memory = device_info<int64_t>(device, CL_DEVICE_LOCAL_MEM_SIZE),
                       .max_buffer = max_buffer_of(device),
                       .compute_units = device_info<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS),
                       .vector_width = device_info<cl_uint>(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT),
                       .has_float64 = has_extension(device, "cl_khr_fp64") ? 1 : 0,
                       .has_half = has_extension(device, "cl_khr_fp16") ? 1 : 0};
  return descriptor;
}

std::string physical_identity(cl_device_id device) {
  // The HIP back end names a card alike. AMD's topology has no PCI domain, and ends with the bus, the device
  // and the function, of which the last only tells a card's partitions apart.
  if (is_amd(device)) {
    const auto topology = device_info<std::array<cl_uchar, 24>>(device, CL_DEVICE_TOPOLOGY_AMD);
    return fmt::format("pci 0:{}:{}:0", topology[21], topology[22]);
  }
  if (has_extension(device, "cl_khr_device_uuid")) {
    return fmt::format(
        "{:02x}",
        fmt::join(device_info<std::array<cl_uchar, CL_UUID_SIZE_KHR>>(device, CL_DEVICE_UUID_KHR), ""));
  }
  if (has_extension(device, "cl_khr_pci_bus_info")) {
    return fmt::format(
        "pci {}", fmt::join(device_info<std::array<cl_uint, 4>>(device, CL_DEVICE_PCI_BUS_INFO_KHR), ":"));
  }
  // Cards of one model then share a lock and take turns, which is safe.
  return device_info<std::string>(device, CL_DEVICE_NAME);
}

bool is_pocl(cl_device_id device) {
  return platform_text(device, CL_PLATFORM_NAME) == "Portable Computing Language";
}

bool is_nvidia(cl_device_id device) { return has_extension(device, "cl_nv_device_attribute_query"); }

bool is_amd(cl_device_id device) { return has_extension(device, "cl_amd_device_attribute_query"); }

}  // namespace tunefarm::opencl
