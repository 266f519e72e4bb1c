#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/accelerator.h"
#include "backends/binary_cache.h"
#include "backends/opencl/api.h"
#include "backends/opencl/typedefs.h"
#include "common/descriptor.h"

namespace tunefarm::opencl {

// Returns the devices of every platform, in the drivers' order. PoCL takes over the process's signal handlers
// during this call.
std::vector<cl_device_id> list_devices();
Descriptor describe(cl_device_id device);
// Returns a name for the physical device: its UUID, else its PCI address, else its model.
std::string physical_identity(cl_device_id device);

// These say whose driver runs the device.
bool is_pocl(cl_device_id device);
bool is_nvidia(cl_device_id device);
bool is_amd(cl_device_id device);

// Whose memory holds a device's buffers, and so whose code fills and compares them.
enum class BufferHome : uint8_t { kHost, kDevice };

// Opens the device. What it builds is kept in `cache`, unless that is null. Without a `home`, only a CPU's
// buffers are the host's.
std::unique_ptr<Accelerator> open_accelerator(cl_device_id device,
                                              const std::shared_ptr<BinaryCache>& cache = nullptr,
                                              std::optional<BufferHome> home = std::nullopt);

// Returns a key that is equal for plans that can share a program.
std::string program_key(const Plan& plan);
// Compiles the plan's source. Throws VariantFailure.
Owned<cl_program> build_program(cl_context context, cl_device_id device, const Plan& plan);
// Returns a key that is equal for devices and plans that can share a binary.
std::string binary_key(cl_device_id device, const Plan& plan);
// Returns the program's binary, or nothing if the driver gives none.
std::optional<std::string> binary_of(cl_program program);
// Loads a program from its binary. Returns null if the driver refuses it.
Owned<cl_program> program_from(const std::string& binary, cl_context context, cl_device_id device,
                               const Plan& plan);

// A parameter as its kernel declares it.
struct Parameter {
  std::string name;
  std::string type;
  bool is_scalar;
  bool is_local;
};
// These throw VariantFailure, marked as a misfit, if the arguments do not match the kernel's parameters.
// refuse_argument() always throws. Without `typedefs`, a parameter whose type is one takes any element type.
void check_count_of_arguments(const BoundLaunch& launch, size_t taken);
void check_argument(const BoundLaunch& launch, size_t position, const Parameter& parameter,
                    const Argument& given, Typedefs* typedefs);
[[noreturn]] void refuse_argument(const BoundLaunch& launch, size_t position, const Argument& given);

// Creates the launch's kernel and sets its arguments. `buffers` is indexed like the plan's arguments. Throws
// VariantFailure, marked as a misfit, if the program lacks the kernel or the kernel does not take the
// arguments. Tuning gives `typedefs`; an application does not, so that it launches all that was once tuned.
Owned<cl_kernel> bind_kernel(cl_program program, const Plan& plan, const BoundLaunch& launch,
                             const std::vector<cl_mem>& buffers, const std::string& name_suffix = "",
                             Typedefs* typedefs = nullptr);
// Gives the kernel `buffer`, `number` or local memory, whichever the argument is.
cl_int set_argument(cl_kernel kernel, cl_uint position, const BoundArgument& argument, cl_mem buffer,
                    WideNumber number);
// Returns what a bound kernel uses, such as "shared_bytes".
Sizes resources_used_by(cl_kernel kernel, cl_device_id device);
// Returns whether the launch's work-groups are larger than the driver says that the kernel allows.
bool exceeds_stated_group_size(cl_kernel kernel, const BoundLaunch& launch, cl_device_id device);
// Checks a bound kernel against the device's limits, and throws VariantFailure if it passes one. Call it
// before any launch, since PoCL aborts on too much local memory. On NVIDIA, only a launch shows whether a
// large work-group has enough registers.
void check_limits(cl_kernel kernel, const BoundLaunch& launch, cl_device_id device,
                  const DeviceLimits& limits);

}  // namespace tunefarm::opencl
