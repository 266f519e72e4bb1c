#pragma once

#include <mutex>

#include "backends/cuda/devices.h"
#include "backends/cuda/program.h"

namespace tunefarm::runtime {

// The library's state in one CUDA context: its loaded programs and its memory pool. It is never destroyed,
// because the application may destroy the context at any time, and no call may touch it after that. Threads
// may share it. Methods need the context to be current, and throw VariantFailure.
class CudaContextState {
 public:
  // A loaded program, or the reason why it cannot be built.
  struct Loaded {
    std::mutex mutex;  // guards loading, and each use of the program's constant memory
    std::optional<cuda::Program> program;
    std::optional<Outcome> failure;
    cuda::Owned<cuda::Event> constants_used;  // recorded after the last launch that used the constants
  };

  // Returns the state of a context, which must be current, and creates it on first use.
  static CudaContextState& of(cuda::Context context);
  explicit CudaContextState(const cuda::Gpu& gpu);

  [[nodiscard]] const cuda::Gpu& gpu() const { return gpu_; }
  [[nodiscard]] const Descriptor& device() const { return device_; }
  [[nodiscard]] std::string key_of(const Plan& plan) const { return compiler_.key_of(cuda::unit_of(plan)); }
  // Returns the program for `key`, which is compiled and loaded at most once. Meanwhile only threads that
  // need the same program wait. A failure is cached and thrown again, unless it is due to the machine's
  // state.
  Loaded& load(const std::string& key, const Plan& plan);
  // Returns the pool for scratch memory. The library has its own, so that the application's pool keeps its
  // settings.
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
