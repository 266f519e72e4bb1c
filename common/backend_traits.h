#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/descriptor.h"

namespace tunefarm {

// What only some back ends can do.
enum class Capability : uint8_t {
  kCppKernels,            // kernels are C++ `__global__` functions, and may be templates
  kCompositeArguments,    // structs and tensor maps are passed by value
  kFloat8,                // buffers and scalars have 8-bit floating-point types
  kLaunchAttributes,      // a launch has a cluster, constants or an amount of shared memory
  kSharedMemoryAtLaunch,  // local buffers are no kernel arguments, but one size that the launch gives
  kInlinePtx,             // kernels can read the clock and use tensor cores through PTX
  kSimulation,            // simulated GPUs run its kernels
  kCHeader,               // `export` can write its launches as a C header
};

// The facts about a back end that need no driver. The problem reader, the coordinator and the runtime library
// ask these, and never compare a back end's name.
struct BackendTraits {
  std::string name;           // in device ids and stored descriptors, in lower case
  std::string title;          // in messages
  std::string source_ending;  // of its kernels' files, with the dot; empty if it builds none
  std::set<Capability> capabilities;
  std::set<std::string> metrics;  // what its Executable can measure beside time
  // The one vendor whose devices it drives, unless it is an open standard.
  std::optional<std::string> vendor;
  std::string its_gpus = "a GPU";  // in messages
  // How its devices' UUIDs begin, where a user may name a device by that.
  std::optional<std::string> uuid_prefix;
  // The environment variable that shows a user's program only a given device.
  std::optional<std::string> visible_devices_variable;
  // What `check` compiles for on a machine without a device.
  std::optional<std::string> default_architecture;
  // The beginnings of the names of its toolkit's headers, which people also include in quotes.
  std::vector<std::string> toolkit_headers;
  // How many later variants it can build in one program with the next one.
  uint32_t variants_built_along = 0;
  std::optional<std::string> setup_advice;  // that `doctor` gives where a device is missing or fails

  [[nodiscard]] bool has(Capability capability) const { return capabilities.contains(capability); }
  [[nodiscard]] bool may_drive(const Descriptor& device) const { return !vendor || *vendor == device.vendor; }
};

// The table of back ends. The first is the default.
const std::vector<BackendTraits>& backend_traits();
const BackendTraits& default_backend();
std::vector<std::string> backend_names();

// Returns null for any other name, such as that of commands, replays or simulated devices.
const BackendTraits* find_backend_traits(std::string_view name);
bool backend_has(std::string_view name, Capability capability);
// Returns the first back end that has the capability, for a message that says where to find it.
const BackendTraits& backend_with(Capability capability);
// Returns the back end that compiles a file with this ending, in any letter case, or else the default.
const BackendTraits& backend_of_source(const std::string& path);
// Returns the names of the back ends that build kernels.
std::vector<std::string> kernel_languages();

// Adds a row to the table. It must be called before main(), as readers of the table take no lock.
void add_backend_traits(BackendTraits traits);

}  // namespace tunefarm
