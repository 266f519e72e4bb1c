#include "worker/supervisor/compile_check.h"

#include "common/wire/convert.h"

namespace tunefarm {
namespace {

Outcome wait_for_outcome(CompilerPool::Ticket& pending) {
  const wire::Answer answer = pending.answer.get();
  if (!answer.problem_fault().empty()) throw InputError(answer.problem_fault());
  return from_wire(answer.outcomes().at(0));
}

}  // namespace

CompileCheck::CompileCheck(CompilerPool& pool, const Problem& problem, const ChosenDevice& device,
                           double compile_limit_s)
    : pool_(pool),
      runner_(device.compiler.value_or(device.spec)),
      problem_(CompilerPool::without_data(to_wire(problem))) {
  task_.set_kind(wire::Task::COMPILE);
  task_.set_problem_hash(problem.hash);
  *task_.add_sizes() = to_wire(problem.sizes.at(0));
  *task_.mutable_device() = to_wire(device.descriptor);
  task_.set_compile_limit_s(compile_limit_s);
}

CompilerPool::Ticket CompileCheck::begin(const Config& config, bool is_reference) {
  wire::Task task = task_;
  *task.add_configs() = to_wire(config);
  task.set_of_reference(is_reference);
  return pool_.add(runner_, std::move(task), problem_);
}

Outcome CompileCheck::of_reference(const Config& baseline) {
  CompilerPool::Ticket pending = begin(baseline, true);
  return wait_for_outcome(pending);
}

std::vector<CompileCheck::Finding> CompileCheck::of_variants(
    const std::function<std::optional<Config>()>& next, const std::function<void(size_t)>& on_progress) {
  std::vector<Finding> findings;
  std::deque<CompilerPool::Ticket> pending;
  for (std::optional<Config> config = next(); config || !pending.empty();) {
    if (config && pending.size() < 4 * pool_.size()) {
      pending.push_back(begin(*config, false));
      findings.push_back({std::move(*config)});
      config = next();
      continue;
    }
    findings[findings.size() - pending.size()].outcome = wait_for_outcome(pending.front());
    pending.pop_front();
    on_progress(findings.size() - pending.size());
  }
  return findings;
}

}  // namespace tunefarm
