#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backends/cuda/unit.h"

namespace tunefarm::cuda {

// NVRTC's raw output for a unit.
struct Compilation {
  std::string log;
  std::string ptx;
  // Mangled names: for each kernel, its symbol and a name that encodes its type; then each constant's symbol.
  std::vector<std::string> lowered_names;
  std::optional<std::string> image;  // none where it failed
  double milliseconds = 0;

  // These convert to and from the bytes that the disk cache stores.
  [[nodiscard]] std::string packed() const;
  static Compilation unpack(std::string_view bytes);
};

// Compiled kernels, and all that is known of them without a driver.
struct Cubin {
  struct Parameter {
    std::string type;  // "float const*"
    size_t bytes = 0;
  };
  struct Kernel {
    std::string symbol;
    std::vector<Parameter> parameters;
    int64_t registers = 0;
    int64_t spill_bytes = 0;  // spill stores of one thread
    int64_t stack_bytes = 0;
    int64_t shared_bytes = 0;            // the static part
    std::optional<size_t> launch_bound;  // in threads
    std::vector<size_t> cluster;         // of its __cluster_dims__; empty for none
  };
  struct Constant {
    std::string symbol;
    size_t bytes = 0;
  };

  // Throws VariantFailure where the compilation has failed.
  Cubin(const Unit& unit, Compilation compilation);

  std::string image;
  double compile_ms;
  bool has_variables = false;  // it has __device__ variables, or constants that are set from arguments
  std::map<std::string, Kernel> kernels;  // by the unit's names
  std::map<std::string, Constant> constants;
};

}  // namespace tunefarm::cuda
