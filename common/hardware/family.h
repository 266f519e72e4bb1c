#pragma once

#include <span>
#include <string>

#include "common/descriptor.h"

// The built-in tables that identify hardware. A pattern is a regular expression that must match whole words
// of a plain_name().
namespace tunefarm::hardware {

inline constexpr const char* kUnknown = "unknown";

// Gives the generation of the devices whose name matches a pattern.
struct NameRule {
  const char* pattern;
  const char* generation;  // $1 stands for the pattern's first group
};

// One vendor's devices of one type.
struct Family {
  const char* vendor;
  const char* type;
  const char* brand;                // a pattern that marks a name as this family's
  const char* short_name;           // the same, but only at the start and with no other vendor; may be null
  std::span<const NameRule> rules;  // the first match wins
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

// Returns the generation of an NVIDIA compute capability, or kUnknown.
const char* generation_of_capability(DeviceReport::Version capability);
// Returns the generation of an "amd" or "intel" CPU from its CPUID family and model, or kUnknown.
const char* generation_of_x86(const std::string& vendor, DeviceReport::Cpuid processor);

}  // namespace tunefarm::hardware
