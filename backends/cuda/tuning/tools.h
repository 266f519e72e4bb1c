#pragma once

#include "backends/cuda/devices.h"
#include "backends/cuda/program.h"

namespace tunefarm::cuda {

// What all parts of a runner's CUDA device share: its stream, and our own kernels. It lasts as long as the
// process, and so does the context that it makes current. Methods throw VariantFailure.
class Tools {
 public:
  // Host memory that kernels see.
  struct Signals {
    int gate_is_open;
    int gate_timed_out;
  };

  Tools(const Gpu& gpu, const Compiler& compiler);

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  [[nodiscard]] Stream stream() const { return stream_.get(); }
  [[nodiscard]] volatile Signals& signals() const { return *signals_; }
  // Waits for the stream's work. `action` describes that work in an error message.
  void wait(std::string_view action) const;

  // Enqueues a kernel that holds the stream back until `gate_is_open` is set, or for at most `seconds`.
  void enqueue_gate(double seconds) const;
  // Returns one of our kernels by its name.
  [[nodiscard]] Function function(const char* name) const;
  template <class... Parameters>
  void launch(Function kernel, unsigned blocks, unsigned threads, Parameters... parameters) const {
    const LaunchShape shape{{blocks, 1, 1}, {threads, 1, 1}, 0, stream()};
    std::array<void*, sizeof...(parameters)> pointers{&parameters...};
    check(driver().LaunchKernelEx(&shape, kernel, pointers.data(), nullptr),
          "launching a kernel of tunefarm");
  }

 private:
  Gpu gpu_;
  Owned<Stream> stream_;
  Owned<Module> module_;
  Function gate_ = nullptr;
  Signals* signals_ = nullptr;
  Address signals_on_device_ = 0;
};

}  // namespace tunefarm::cuda
