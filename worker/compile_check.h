#pragma once

#include <functional>

#include "worker/compiler_pool.h"
#include "worker/discovery.h"

namespace tunefarm {

// Compiles configurations of one problem for one device, and launches none.
class CompileCheck {
 public:
  struct Finding {
    Config config;
    Outcome outcome;
  };

  CompileCheck(CompilerPool& pool, const Problem& problem, const ChosenDevice& device,
               double compile_limit_s);

  // Each throws InputError for a mistake in the problem, and std::runtime_error where there is no compiler.
  Outcome of_reference(const Config& baseline);
  // Of all that `next` gives, in its order. `on_progress` is told how many are done.
  std::vector<Finding> of_variants(const std::function<std::optional<Config>()>& next,
                                   const std::function<void(size_t)>& on_progress);

 private:
  std::future<wire::Answer> begin(const Config& config, bool is_reference);

  CompilerPool& pool_;
  DeviceSpec runner_;
  wire::Task task_;
  std::shared_ptr<const wire::Problem> problem_;
};

}  // namespace tunefarm
