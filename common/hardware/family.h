#pragma once

#include <span>
#include <string>

#include "common/descriptor.h"

// The built-in knowledge of hardware. Patterns are regular expressions for whole words of a plain_name().
namespace tunefarm::hardware {

inline constexpr const char* kUnknown = "unknown";

struct NameRule {
  const char* pattern;
  const char* generation;  // $1 stands for the pattern's first group
};

// One vendor's devices of one type.
struct Family {
  const char* vendor;
  const char* type;
  const char* brand;                // shows that a name is of this family
  const char* short_name;           // shows it too, at the start of a name that comes with no vendor
  std::span<const NameRule> rules;  // the first that matches holds
};

Family nvidia_gpus();
Family amd_gpus();
Family intel_gpus();
Family intel_accelerators();
Family amd_cpus();
Family intel_cpus();
Family arm_cpus();
Family apple_chips(const char* type);
Family mali_gpus();
Family adreno_gpus();
Family powervr_gpus();

const char* generation_of_capability(DeviceReport::Version capability);
const char* generation_of_x86(const std::string& vendor, DeviceReport::Processor processor);

}  // namespace tunefarm::hardware
