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
    int differs;
  };

  Tools(const Gpu& gpu, const Compiler& compiler);

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  [[nodiscard]] Stream stream() const { return stream_.get(); }
  [[nodiscard]] volatile Signals& signals() const { return *signals_; }
  // Waits for the stream's work. `action` describes that work in an error message.
  void wait(std::string_view action) const;

  // Enqueues a kernel that holds the stream back until `gate_is_open` is set, or for at most `seconds`.
  void enqueue_gate(double seconds) const;
  // Returns whether all elements are bitwise equal, or are finite floating-point numbers within the
  // tolerance.
  [[nodiscard]] bool are_close(Address found, Address expected, size_t count, const ElementTraits& type,
                               double atol, double rtol) const;

 private:
  template <class... Parameters>
  void launch(Function function, unsigned blocks, unsigned threads, Parameters... parameters) const;

  Gpu gpu_;
  Owned<Stream> stream_;
  Owned<Module> module_;
  Function gate_ = nullptr;
  Function compare_ = nullptr;
  Signals* signals_ = nullptr;
  Address signals_on_device_ = 0;
};

}  // namespace tunefarm::cuda
