#pragma once

#include <string>
#include <vector>

#include "backends/cuda/architecture.h"
#include "backends/cuda/driver.h"

namespace tunefarm::cuda {

inline constexpr const char* kMigPrefix = "MIG-";

// One of the driver's devices: a card, or a MIG instance. Methods throw VariantFailure where the driver
// fails.
class Gpu {
 public:
  // Returns all devices in the driver's order, which depends on the environment. Throws as driver() does.
  static std::vector<Gpu> all();
  explicit Gpu(int handle) : handle_(handle) {}

  [[nodiscard]] int handle() const { return handle_; }
  [[nodiscard]] int fact(DeviceFact which) const;
  // Returns the UUID as nvidia-smi shows it: "GPU-" or "MIG-", then its digits in five groups.
  [[nodiscard]] std::string uuid() const;
  [[nodiscard]] Target target() const;
  // Returns the descriptor. The compiler counts as a part of the driver, since another one generates other
  // code.
  [[nodiscard]] Descriptor describe(const std::string& compiler_label) const;
  // Returns the descriptor of a GPU for which there is no compiler, so that it runs only users' programs.
  [[nodiscard]] Descriptor describe_for_programs() const;

 private:
  [[nodiscard]] std::string name() const;

  int handle_;
};

}  // namespace tunefarm::cuda
