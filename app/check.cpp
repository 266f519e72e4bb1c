#include "app/check.h"

#include <fmt/format.h>

#include <cmath>

#include "app/architectures.h"
#include "app/builtin_backend.h"
#include "app/option_values.h"
#include "common/backend_traits.h"
#include "search/sweep.h"

namespace tunefarm::app {
namespace {

// Returns the devices and architectures to compile for. If the options name none, that is this machine's
// device, or the back end's default architecture if there is no device.
std::vector<ChosenDevice> targets_of(const CheckOptions& options, const Problem& problem) {
  std::vector<ChosenDevice> targets = suited_to(problem, choose_devices(options.devices));
  for (const std::string& name : options.architectures) targets.push_back(chosen(architecture_named(name)));
  const std::optional<std::string>& usual = find_backend_traits(problem.backend())->default_architecture;
  if (targets.empty() && usual && take_inventory(problem.backend()).devices.empty())
    return {chosen(architecture_named(*usual))};
  if (targets.empty()) return suited_to(problem, choose_devices({problem.backend()}));
  for (const ChosenDevice& target : targets) {
    if (!target.descriptor.runs(problem.backend()))
      throw InputError(options.problem.place(), target.descriptor.why_not_for(problem.backend()));
  }
  return targets;
}

// Compiles the reference, and all configurations or a random sample of them, for one target.
CheckedTarget check_for(const CheckOptions& options, const Problem& problem, const ChosenDevice& target,
                        CompilerPool& pool, const CheckListener& listener) {
  constexpr uint64_t kMaxConfigurations = 1'000'000;
  const Space space = space_of(problem, problem.sizes[0], &target.descriptor);
  const Opening opening = opening_of(problem, space);
  check_launches(problem, problem.sizes[0], target.descriptor, space, opening.baseline);
  const Count planned =
      options.all ? space.count() : std::min(space.count(), static_cast<Count>(options.sample));
  if (planned > kMaxConfigurations) {
    throw InputError(Place{options.all ? "--all" : "--sample"},
                     fmt::format("{:.0f} configurations pass the limit of {}", planned, kMaxConfigurations));
  }

  CompileCheck compile_check(pool, problem, target,
                             parse_seconds(options.compile_timeout, "--compile-timeout"));
  CheckedTarget checked{problem.name, problem.sizes[0], target.descriptor};
  if (problem.has_reference())
    checked.reference = compile_check.of_reference(space.config_at(opening.baseline));

  Sweep search({{space, opening, {}, 0}}, {options.all ? "exhaustive" : "random", options.seed});
  checked.variants = compile_check.of_variants(
      [&]() -> std::optional<Config> {
        if ((!options.all && search.points(0).size() == options.sample) || !search.propose(0))
          return std::nullopt;
        return space.config_at(search.points(0).back());
      },
      [&](size_t done) { listener.on_progress(done, static_cast<size_t>(std::nearbyint(planned))); });
  return checked;
}

// Throws InputError unless the problem has kernels that can be compiled ahead of a trial.
void require_kernels(const Problem& problem, const Place& place) {
  const auto refuse = [&](const std::string& cause) { throw InputError(place, cause); };
  std::visit(
      ByKind{
          [](const KernelSpec&) {},
          [&](const SpaceSpec& space) { refuse(space.why_no_source + ", so there is nothing to compile"); },
          [&](const ModuleSpec&) { refuse("a module has nothing to compile; `tunefarm space` checks it"); },
          [&](const TensorProgram&) { refuse("Python's code is compiled as it is tuned"); },
          [&](const Commands&) {
            refuse("commands are built as they are tuned; `tunefarm space` checks the file");
          }},
      problem.kind);
}

std::string backend_to_generate_for(const CheckOptions& options) {
  if (!options.architectures.empty()) return architecture_named(options.architectures[0]).descriptor.backend;
  const std::optional<ChosenDevice> card =
      options.devices.empty() ? vendors_card_for(options.problem) : std::nullopt;
  return card ? card->descriptor.backend : backend_named(options.devices);
}

}  // namespace

bool CheckedTarget::is_sound() const {
  size_t fitting = 0;
  for (const CompileCheck::Finding& finding : variants) {
    if (!finding.outcome.ok() && finding.outcome.status != Status::kOverLimits) return false;
    fitting += finding.outcome.ok() ? 1 : 0;
  }
  return fitting > 0 && (!reference || reference->ok());
}

bool CheckResult::is_sound() const { return std::ranges::all_of(targets, &CheckedTarget::is_sound); }

CheckResult check(const CheckOptions& options, const Reporter& reporter, const CheckListener& listener) {
  const Problem problem = load_at_one_size(options.problem, backend_to_generate_for(options), options.sizes);
  require_kernels(problem, options.problem.place());
  warn_of_source(problem, reporter);

  CompilerPool pool(options.compilers.value_or(CompilerPool::usual_size()), options.store.data_folder());
  CheckResult result{problem.name};
  for (const ChosenDevice& target : targets_of(options, problem))
    listener.on_checked(result.targets.emplace_back(check_for(options, problem, target, pool, listener)));
  return result;
}

}  // namespace tunefarm::app
