#pragma once

#include <list>

#include "backends/combined_source.h"
#include "backends/opencl/opencl.h"
#include "problem/used_macros.h"

namespace tunefarm::opencl {

// Builds and caches the programs of a device that is being tuned on. Methods throw VariantFailure.
class Builds {
 public:
  struct Build {
    std::shared_ptr<std::remove_pointer_t<cl_program>> program;
    std::string suffix;   // of its kernels' names, where it is one of several variants in the program
    double milliseconds;  // that compiling took, also where it was done earlier or by another process
  };

  // Binaries for other processes to reuse go into `cache`, unless it is null.
  Builds(cl_context context, cl_device_id device, DeviceLimits limits, std::shared_ptr<BinaryCache> cache);

  // As Accelerator::foresee().
  void foresee(std::optional<std::vector<Plan>> upcoming);
  // Returns the plan's program from memory, from disk or from a new build. Plans that differ only in macros
  // that their source ignores share it.
  Build of(const Plan& given);
  // Loads the plan's program from the cache of binaries, or builds and stores it. It is not kept in memory.
  Build build_or_load(const Plan& plan);
  // Binds each launch and checks it against the device's limits. Returns the maximum use of each resource,
  // which a failure carries too.
  [[nodiscard]] Sizes resources_of(const Build& build, const Plan& plan) const;
  // Returns the `milliseconds` that were given for the plan's first compile on this machine. It is for PoCL,
  // whose own cache hides that time from later ones.
  double first_compile_ms(const Plan& plan, double milliseconds);
  void clear() { kept_.clear(); }

 private:
  const Build* find(const std::string& key);
  Build keep(std::string key, Build build);
  [[nodiscard]] Build build_alone(const Plan& plan) const;
  bool build_with_upcoming(const Plan& plan);

  cl_context context_;
  cl_device_id device_;
  DeviceLimits limits_;
  std::shared_ptr<BinaryCache> cache_;
  bool is_pocl_;
  MacroPruner pruner_;
  std::list<std::pair<std::string, Build>> kept_;  // the latest first
  std::optional<std::vector<Plan>> upcoming_;
  // These describe the latest source. A failed combined build costs one credit, and a successful one earns
  // one. At 0, variants are built alone.
  std::string source_hash_;
  std::optional<CombinedSource> combined_;
  int combined_credit_ = 0;
};

}  // namespace tunefarm::opencl
