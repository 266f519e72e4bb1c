#pragma once

#include <array>

#include "backends/accelerator.h"
#include "backends/data/portable.h"

namespace tunefarm::data {

// The kernels of kernels.c on one device. Its calls are ordered with the device's others, and throw
// VariantFailure.
class DeviceTools {
 public:
  enum class Kernel : uint8_t { kFill, kSetApart, kSurvey, kMerge };
  static constexpr std::array kKernelNames{"tunefarm_fill", "tunefarm_set_apart", "tunefarm_survey",
                                           "tunefarm_merge"};
  static constexpr size_t kMaxGroups = 2048;
  static constexpr size_t kBytesOfTallies = kMaxGroups * sizeof(Tally);
  // A kernel's parameters after its job.
  using Buffers = std::array<DeviceMemory*, 4>;

  // Returns the kernels' source, which a back end puts after its definitions of their capitalized words.
  static std::string_view source();

  virtual ~DeviceTools() = default;
  // Returns a buffer of kBytesOfTallies.
  virtual DeviceMemory& tallies() = 0;
  virtual void launch(Kernel kernel, size_t groups, const Job& job, const Buffers& buffers) = 0;
  virtual void copy(DeviceMemory& to, size_t to_offset, DeviceMemory& from, size_t from_offset,
                    size_t bytes) = 0;
};

}  // namespace tunefarm::data
