#pragma once

#include <mutex>

#include "backends/cuda/devices.h"
#include "backends/cuda/program.h"

namespace tunefarm::runtime {

// What the library has made in one CUDA context. It lasts as long as the process: the application may destroy
// the context at any time, and no call may touch it after that. Threads may share it. Methods need the
// context to be current, and throw VariantFailure.
class CudaSite {
 public:
  struct Loaded {
    std::mutex mutex;  // guards the loading, and a use of the constants
    std::optional<cuda::Program> program;
    std::optional<Outcome> failure;
    cuda::Owned<cuda::Event> constants_used;
  };

  static CudaSite& of(cuda::Context context);
  explicit CudaSite(const cuda::Gpu& gpu);

  [[nodiscard]] const cuda::Gpu& gpu() const { return gpu_; }
  [[nodiscard]] const Descriptor& device() const { return device_; }
  [[nodiscard]] std::string key_of(const Plan& plan) const { return compiler_.key_of(cuda::unit_of(plan)); }
  // Loads at most once for a key; meanwhile only threads that need the same program wait.
  Loaded& load(const std::string& key, const Plan& plan);
  // Of scratch memory. Our own, so that the application's keeps its settings.
  cuda::Pool pool();

 private:
  cuda::Gpu gpu_;
  cuda::Compiler compiler_;
  Descriptor device_;
  std::mutex mutex_;  // guards the rest
  std::map<std::string, Loaded> by_key_;
  cuda::Pool pool_ = nullptr;
};

}  // namespace tunefarm::runtime
