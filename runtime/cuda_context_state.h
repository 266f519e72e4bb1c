#pragma once

#include <deque>
#include <mutex>

#include "backends/cuda/carried_code.h"
#include "backends/cuda/compiler.h"
#include "backends/cuda/devices.h"
#include "backends/cuda/program.h"
#include "runtime/chooser.h"

namespace tunefarm::runtime {

// Returns a GPU's descriptor for a catalog. Its compiler is that of the catalog's code, or else this
// machine's.
Descriptor describe_for(const cuda::Gpu& gpu, const Catalog& catalog);

// The library's state in one CUDA context: its loaded programs and its memory pool. It is never destroyed,
// because the application may destroy the context at any time, and no call may touch it after that. Threads
// may share it. Methods need the context to be current, and throw VariantFailure. They work while a graph is
// captured.
class CudaContextState {
 public:
  // A loaded program, or the reason why it cannot be built.
  struct Loaded {
    std::mutex mutex;  // guards loading, and each use of the program's constant memory
    std::optional<cuda::Program> program;
    std::optional<Outcome> failure;
    cuda::Owned<cuda::Event> constants_used;  // recorded after the last launch that used the constants
  };
  // All of a decision's launches that is the same each time.
  struct Prepared {
    Loaded& loaded;
    std::vector<cuda::Call> calls;                // without their parameters
    std::vector<std::vector<size_t>> parameters;  // of each call, as indices of the plan's arguments
    std::vector<size_t> used_buffers;             // those that a launch uses, and that are not empty
  };

  // Returns the state of a context, which must be current, and creates it on first use.
  static CudaContextState& of(cuda::Context context);
  explicit CudaContextState(const cuda::Gpu& gpu);

  [[nodiscard]] const cuda::Gpu& gpu() const { return gpu_; }
  // Returns a plan's program, which is loaded at most once: from the catalog's code, or else compiled.
  // Meanwhile only threads that need the same program wait. A failure is cached and thrown again, unless it
  // is due to the machine's state.
  Loaded& load(const Catalog& catalog, const Plan& plan);
  // Takes no lock after the first call for a decision.
  const Prepared& prepared(const Catalog& catalog, const Decision& decision);
  // Returns a new copy of a program for one launch in a graph, which may be replayed at any time and so
  // cannot share its constants. Those that are values are set here, and those from buffers are copied on
  // `captured`.
  const cuda::Program& load_for_graph(const cuda::Program& program, const Plan& plan,
                                      std::span<const cuda::Binding> bindings, cuda::Stream captured);
  // Returns the pool for scratch memory. The library has its own, so that the application's pool keeps its
  // settings.
  cuda::Pool pool();

 private:
  Loaded& load(const std::string& key, const std::function<std::shared_ptr<const cuda::Cubin>()>& make);

  cuda::Gpu gpu_;
  DeviceLimits limits_;
  InsertOnlyMap<const Prepared> by_decision_;
  std::mutex mutex_;  // guards the rest
  std::map<std::string, Loaded> by_key_;
  std::deque<cuda::Program> in_graphs_;
  cuda::Pool pool_ = nullptr;
};

}  // namespace tunefarm::runtime
