#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/accelerator.h"
#include "backends/opencl/api.h"
#include "common/descriptor.h"

namespace tunefarm::opencl {

// Of every platform, in the drivers' order. PoCL takes over the process's signal handlers here.
std::vector<cl_device_id> list_devices();
Descriptor describe(cl_device_id device);
// Names the physical device, as well as the driver can.
std::string physical_identity(cl_device_id device);

bool is_pocl(cl_device_id device);

// It keeps what it builds in the folder, if there is one.
std::unique_ptr<Accelerator> open_accelerator(cl_device_id device, const std::string& binary_folder = "");

// Equal for plans that can share a program.
std::string program_key(const Plan& plan);
// Throws VariantFailure.
Owned<cl_program> build_program(cl_context context, cl_device_id device, const Plan& plan);
// Equal where a binary can be shared.
std::string binary_key(cl_device_id device, const Plan& plan);
// Empty where the driver gives none.
std::string binary_of(cl_program program);
// Null where the driver refuses it.
Owned<cl_program> program_from(const std::string& binary, cl_context context, cl_device_id device,
                               const Plan& plan);

// As a kernel declares it.
struct Parameter {
  std::string name;
  std::string type;
  bool is_scalar;
  bool is_local;
};
// These throw VariantFailure, marked as a misfit; the last always does.
void check_count_of_arguments(const BoundLaunch& launch, size_t taken);
void check_argument(const BoundLaunch& launch, size_t position, const Parameter& parameter,
                    const Argument& given);
[[noreturn]] void refuse_argument(const BoundLaunch& launch, size_t position, const Argument& given);

// Throws VariantFailure, marked as a misfit, where the program lacks the launch's kernel, or that does not
// take the launch's arguments. `buffers` is indexed like the plan's arguments.
Owned<cl_kernel> bind_kernel(cl_program program, const Plan& plan, const BoundLaunch& launch,
                             const std::vector<cl_mem>& buffers, const std::string& name_suffix = "");
// Gives the kernel `buffer`, `number` or local memory, whichever the argument is.
cl_int set_argument(cl_kernel kernel, cl_uint position, const BoundArgument& argument, cl_mem buffer,
                    WideNumber number);
// Of a bound kernel, before any launch: PoCL aborts on too much local memory. Returns its resources, or
// throws VariantFailure.
Sizes check_limits(cl_kernel kernel, const BoundLaunch& launch, cl_device_id device,
                   const DeviceLimits& limits);

}  // namespace tunefarm::opencl
