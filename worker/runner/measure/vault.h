#pragma once

#include <map>
#include <vector>

#include "backends/data/elements.h"

namespace tunefarm {

// Keeps the contents of a workload that cannot be generated again: those of files, and expected outputs. A
// copy lasts as long as the Elements that name it. Methods throw VariantFailure.
class Vault {
 public:
  // Copies lie on the `device`, or on the host if that is null.
  explicit Vault(Accelerator* device) : device_(device) {}

  // Returns a copy of the first `count` elements.
  data::Elements keep(const data::Elements& elements, const ElementTraits& type, size_t count);
  // Returns what a buffer holds before a launch: a pattern, or the one copy of its file's contents.
  data::Elements initial_of(const BoundArgument& buffer, const ProblemFiles& files);

  [[nodiscard]] size_t bytes() const;
  // Returns whether all copies are as they were made. Nothing keeps a kernel's stray writes from those on a
  // device.
  [[nodiscard]] bool is_intact() const;

 private:
  struct Copy {
    std::weak_ptr<DeviceMemory> memory;
    const ElementTraits* type;
    size_t count;
    std::optional<uint64_t> checksum;  // nothing on the host, where it is write-protected
  };

  Accelerator* device_;
  std::vector<Copy> copies_;
  std::map<std::string, data::Elements> files_;
};

}  // namespace tunefarm
