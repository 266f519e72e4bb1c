#pragma once

#include <optional>
#include <string>

#include "common/descriptor.h"

namespace tunefarm {

class Field;

// The hardware on which a user's program must run.
struct DeviceNeed {
  bool is_gpu = false;
  std::optional<std::string> gpu_backend;  // where the GPU must be one of a vendor's own back end
  std::string table = "command";           // of the problem file, for messages

  // Reads a table's `device`, which is by default the CPU. Throws InputError.
  static DeviceNeed read_from(const Field& table);

  // Returns why such hardware does not meet the need, if it does not.
  [[nodiscard]] std::optional<std::string> why_not_on(const Descriptor& device) const;
};

}  // namespace tunefarm
