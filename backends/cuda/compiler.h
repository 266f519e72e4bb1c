#pragma once

#include <memory>

#include "backends/binary_cache.h"
#include "backends/cuda/cubin.h"
#include "backends/cuda/nvrtc.h"

namespace tunefarm::cuda {

// Returns the unit's NVRTC options, except those that depend on the machine.
std::vector<std::string> portable_options(const Unit& unit);

// Compiles cubins for one kind of GPU, without needing a device. It is thread-safe.
class Compiler {
 public:
  // Processes that share a `cache` compile each unit once; it may be null. Throws as Nvrtc::find() does.
  explicit Compiler(const Target& target, std::shared_ptr<BinaryCache> cache = nullptr);

  // Returns a label such as "NVRTC 13.0 for sm_90a".
  [[nodiscard]] std::string label() const;
  // Returns a key that is equal for units that give the same cubin.
  [[nodiscard]] std::string key_of(const Unit& unit) const;
  // Compiles the unit, or loads it from the cache. Throws VariantFailure.
  [[nodiscard]] std::shared_ptr<const Cubin> compile(const Unit& unit) const;
  // Does the same, and returns NVRTC's own output, which lacks an image where the source has an error.
  [[nodiscard]] Compilation output_for(const Unit& unit) const;

 private:
  [[nodiscard]] std::vector<std::string> options_for(const Unit& unit) const;
  [[nodiscard]] Compilation run(const Unit& unit, bool reports_resources) const;
  [[nodiscard]] Compilation run_with_advice(const Unit& unit) const;

  Nvrtc nvrtc_;
  std::shared_ptr<BinaryCache> cache_;
};

}  // namespace tunefarm::cuda
