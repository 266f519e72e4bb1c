#pragma once

#include <functional>

#include "worker/supervisor/compiler_pool.h"
#include "worker/supervisor/discovery.h"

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

  // Compiles the reference with the baseline's macros. This and of_variants() throw InputError for a mistake
  // in the problem, and std::runtime_error if there is no compiler.
  Outcome of_reference(const Config& baseline);
  // Compiles every configuration that `next` yields, in parallel, and returns the findings in that order.
  // `on_progress` is told how many are done.
  std::vector<Finding> of_variants(const std::function<std::optional<Config>()>& next,
                                   const std::function<void(size_t)>& on_progress);

 private:
  CompilerPool::Ticket begin(const Config& config, bool is_reference);

  CompilerPool& pool_;
  DeviceSpec runner_;
  wire::Task task_;
  std::shared_ptr<const wire::Problem> problem_;
};

}  // namespace tunefarm
