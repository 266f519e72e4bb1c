#include "problem/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "common/backend_traits.h"
#include "common/hash.h"
#include "common/text.h"
#include "problem/callbacks.h"
#include "problem/options.h"
#include "problem/recording/recording_set.h"

namespace tunefarm {
namespace {

// Changes when filling, checking or timing changes enough that old results must not be reused.
constexpr std::string_view kMeasuringMethod = "warm median 1";
constexpr int64_t kMaxElementsOrItems = int64_t{1} << 48;

size_t bounded_count(const Expression& expression, const Scope& scope, int64_t minimum) {
  const int64_t count = expression.whole_number(scope, minimum);
  if (count > kMaxElementsOrItems) expression.fail("more than the limit of 2**48", scope);
  return static_cast<size_t>(count);
}

// Evaluates a number without rounding a 64-bit integer to a double.
WideNumber wide_number(const Expression& expression, const Scope& scope) {
  const Value value = expression.evaluate(scope);
  return value.is_integer() ? static_cast<WideNumber>(value.integer()) : expression.number(scope);
}

double tolerance(const Expression& expression, const Scope& scope) {
  const double number = expression.number(scope);
  if (!(number >= 0) || std::isinf(number)) {
    expression.fail("a tolerance must be finite and not negative", scope);
  }
  return number;
}

bool may_have_host_code(const Problem& problem) {
  const KernelSpec* kernel = problem.kernel();
  if (kernel == nullptr || !backend_has(kernel->backend, Capability::kCppKernels)) return false;
  const auto has = [&](const char* text) { return kernel->source.text.find(text) != std::string::npos; };
  return (has("<<<") || has(" main(")) && !has("__CUDACC_RTC__");
}

// Evaluates a scalar's value or a buffer's fill, and checks that the element type can hold it.
void bind_contents(BoundArgument& bound, const Scope& scope) {
  const Argument& spec = *bound.spec;
  const ElementTraits& traits = bound.traits();
  const auto must_hold = [&](WideNumber number) {
    if (!traits.holds(number)) {
      throw InputError(spec.place,
                       fmt::format("'{}' is {}, which cannot hold {}", spec.name, traits.name, number));
    }
  };
  must_hold(bound.low = wide_number(spec.low, scope));
  if (spec.fill == Fill::kRandom) {
    bound.high = wide_number(spec.high, scope);
    if (!(bound.low < bound.high) || std::isinf(bound.high - bound.low)) {
      spec.high.fail("a random fill needs finite bounds with low < high", scope);
    }
    must_hold(traits.is_floating_point ? bound.high : bound.high - 1);
    if (spec.has_either_sign) must_hold(traits.is_floating_point ? -bound.high : 1 - bound.high);
    if (spec.step && !((bound.step = wide_number(*spec.step, scope)) > 0 && traits.holds(bound.step) &&
                       std::isfinite(bound.step)))
      spec.step->fail(fmt::format("a step must be above 0, and a number that {} holds", traits.name), scope);
  }
  if (spec.fill == Fill::kPermutation && bound.count > 0) must_hold(static_cast<WideNumber>(bound.count - 1));
  if (spec.file) bound.file = spec.file->expand(scope);
}

size_t one_of(const Expression& expression, const Scope& scope, const std::vector<size_t>& allowed) {
  const size_t number = bounded_count(expression, scope, 0);
  if (std::ranges::count(allowed, number) == 0)
    expression.fail(fmt::format("expected one of {}", fmt::join(allowed, ", ")), scope);
  return number;
}

// Evaluates a tensor map, and checks that it stays inside its buffer. Returns nothing if its `when` is false.
std::optional<BoundArgument::TensorMap> bind_map(const Argument& spec, const BoundArgument& buffer,
                                                 const Scope& scope) {
  const Argument::TensorMap& tiles = *spec.map;
  if (tiles.when && !tiles.when->evaluate(scope).truth()) return std::nullopt;
  BoundArgument::TensorMap bound{.swizzle = one_of(tiles.swizzle, scope, {0, 32, 64, 128}),
                                 .l2_promotion = one_of(tiles.l2_promotion, scope, {0, 64, 128, 256}),
                                 .offset = tiles.offset ? bounded_count(*tiles.offset, scope, 0) : 0};
  auto stride = static_cast<WideNumber>(buffer.traits().bytes);
  WideNumber reach = stride + static_cast<WideNumber>(bound.offset);
  for (size_t axis = 0; axis < tiles.shape.size(); ++axis) {
    if (axis > 0) {
      stride = tiles.strides.empty()
                   ? stride * static_cast<WideNumber>(bound.shape.back())
                   : static_cast<WideNumber>(bounded_count(tiles.strides[axis - 1], scope, 0));
      bound.strides.push_back(static_cast<size_t>(std::min<WideNumber>(stride, kMaxElementsOrItems)));
    }
    bound.shape.push_back(bounded_count(tiles.shape[axis], scope, 1));
    bound.box.push_back(bounded_count(tiles.box[axis], scope, 1));
    reach += stride * static_cast<WideNumber>(bound.shape.back() - 1);
  }
  if (reach > static_cast<WideNumber>(buffer.bytes())) {
    throw InputError(spec.place, fmt::format("the tensor map '{}' spans {:.0f} bytes, but '{}' has {}",
                                             spec.name, reach, buffer.spec->name, buffer.bytes()));
  }
  return bound;
}

BoundArgument bind_argument(const Argument& spec, const Scope& scope, bool verified) {
  BoundArgument bound;
  bound.spec = &spec;
  bound.count = spec.access == Access::kScalar ? spec.lanes() : bounded_count(spec.count, scope, 0);
  bind_contents(bound, scope);
  if (spec.is_output() && verified) {
    if (spec.expected_file) bound.expected_file = spec.expected_file->expand(scope);
    bound.rtol = spec.rtol ? tolerance(*spec.rtol, scope) : bound.traits().default_rtol;
    if (spec.atol) bound.atol = tolerance(*spec.atol, scope);
  }
  return bound;
}

// Estimates how many terms are added up for one element of an output. A reduction has as many as its input is
// larger than its output, and a product of two matrices the square root of their sizes' product over the
// output's.
double terms_per_element(const std::vector<BoundArgument>& arguments, const BoundArgument& output) {
  std::vector<double> counts{0, 0};
  for (const BoundArgument& each : arguments) {
    if (each.spec->is_input()) counts.push_back(static_cast<double>(each.count));
  }
  std::ranges::sort(counts, std::greater());
  const auto outputs = static_cast<double>(std::max<size_t>(output.count, 1));
  return std::max(counts[0] / outputs, std::sqrt(counts[0] * counts[1] / outputs));
}

// Raises default tolerances to the rounding error of a long sum, which grows as the square root of its
// length. A reference that adds in order has that error itself, and a variant that splits the sum does not
// share it.
void allow_for_long_sums(std::vector<BoundArgument>& arguments) {
  // Where terms cannot cancel, the sum is far larger beside its error, and a wide tolerance would hide a
  // missing term.
  const bool may_cancel = std::ranges::any_of(arguments, [](const BoundArgument& each) {
    return each.spec->is_input() &&
           (each.spec->fill == Fill::kFile || each.low < 0 || each.spec->has_either_sign);
  });
  const double roundoffs = may_cancel ? 4 : 0.75;
  for (BoundArgument& output : arguments) {
    if (!output.spec->is_output() || output.spec->rtol || !output.traits().is_floating_point) continue;
    // Narrower types are added up in float32.
    const double roundoff = output.spec->type == ElementType::kFloat64 ? 0x1p-53 : 0x1p-24;
    const double error = roundoffs * roundoff * std::sqrt(terms_per_element(arguments, output));
    output.rtol = std::max(output.rtol, error);
  }
}

// Evaluates a launch's geometry. Returns nothing if its `when` is false or it has no work-items.
std::optional<BoundLaunch> bind_launch(const Launch& spec, size_t index, const Scope& scope) {
  if (spec.when && !spec.when->evaluate(scope).truth()) return std::nullopt;
  BoundLaunch bound{&spec, index, {}, {}};
  for (size_t axis = 0; axis < spec.extent.size(); ++axis) {
    const size_t local = spec.local.empty() ? 1 : bounded_count(spec.local[axis], scope, 1);
    const size_t extent = bounded_count(spec.extent[axis], scope, 0);
    if (extent == 0) return std::nullopt;
    size_t groups = spec.extent_in_groups ? extent : (extent + local - 1) / local;
    if (!spec.cluster.empty()) {
      const size_t length = bound.cluster.emplace_back(bounded_count(spec.cluster[axis], scope, 1));
      if (!spec.extent_in_groups) groups = (groups + length - 1) / length * length;
    }
    if (groups > kMaxElementsOrItems / local) spec.extent[axis].fail("more than 2**48 work-items", scope);
    if (!spec.local.empty()) bound.local.push_back(local);
    bound.global.push_back(groups * local);
  }
  return bound;
}

// Evaluates the macros and the compiler's options.
void bind_build_settings(const KernelSpec* kernel, const Config& config, const Scope& scope, Plan& plan) {
  std::map<std::string, Value> macros(config.begin(), config.end());
  if (kernel != nullptr) {
    for (const auto& [name, expression] : kernel->defines)
      check_macro_value(macros[name] = expression.evaluate(scope), expression.place());

    OptionCheck check;
    for (const TextTemplate& option : kernel->options) {
      const std::string expanded = option.expand(scope);
      check.add(expanded, option.place());
      plan.options += expanded + " ";
    }
    plan.options = std::string(trimmed(plan.options));
  }
  for (const auto& [name, value] : macros) plan.macros += fmt::format("#define {} {}\n", name, value.macro());
}

// Evaluates the launches, and the tensor maps that they use.
void bind_launches(const Problem& problem, std::span<const Launch> launches, const Scope& scope, Plan& plan) {
  for (size_t index = 0; index < launches.size(); ++index) {
    if (auto bound = bind_launch(launches[index], index, scope)) plan.launches.push_back(std::move(*bound));
  }

  // Only tensor maps in use are evaluated, since a map may make no sense where its launch does not run.
  for (const BoundLaunch& launch : plan.launches) {
    for (const size_t index : launch.spec->uses) {
      const Argument& spec = problem.arguments[index];
      if (spec.map) plan.arguments[index].map = bind_map(spec, plan.arguments[spec.parts[0].argument], scope);
    }
  }
}

// Returns what the back end must measure beside the time.
std::vector<std::string> metrics_of_backend(const Objective& objective, const KernelSpec& kernel) {
  std::vector<std::string> metrics = objective.metrics();
  if (kernel.callbacks && kernel.callbacks->scores) std::erase(metrics, kScore);
  if (kernel.measures_energy && std::ranges::count(metrics, kWatts) == 0) metrics.emplace_back(kWatts);
  return metrics;
}

enum class PlanOf : uint8_t { kVariant, kReference };

Plan plan_program(const Problem& problem, PlanOf which, const Config& config, const Scope& scope) {
  Plan plan;
  plan.method = problem.overrides.method;
  plan.config = config;
  bind_build_settings(problem.kernel(), config, scope, plan);
  for (const Argument& spec : problem.arguments)
    plan.arguments.push_back(bind_argument(spec, scope, problem.verified));
  if (problem.verified) allow_for_long_sums(plan.arguments);

  const bool is_variant = which == PlanOf::kVariant;
  const auto bind_kernels = [&](const KernelSpec& kernel) {
    plan.source = is_variant ? &kernel.source : &kernel.reference_source;
    plan.metrics = metrics_of_backend(problem.objective, kernel);
    bind_launches(problem, is_variant ? kernel.launches : kernel.reference_launches, scope, plan);
  };
  const auto bind_commands = [&](const Commands& commands) {
    if (!is_variant && !commands.reference) return;
    const UserProgram& program = is_variant ? commands.variant : *commands.reference;
    plan.build = expand_words(program.build, scope);
    plan.run = expand_words(program.run, scope);
  };
  std::visit(ByKind{bind_kernels, bind_commands, [](const TensorProgram&) {}, [](const SpaceSpec&) {},
                    [](const ModuleSpec&) {}},
             problem.kind);
  return plan;
}

void add_argument(Hasher& hasher, const BoundArgument& argument, const Problem& problem) {
  const Argument& spec = *argument.spec;
  hasher.add(spec.name).add(argument.traits().name).add_integer(static_cast<int64_t>(spec.access));
  hasher.add_integer(static_cast<int64_t>(argument.count)).add_integer(static_cast<int64_t>(spec.fill));
  hasher.add(fmt::format("{:.20g} {:.20g}", argument.low, argument.high));
  if (spec.step || spec.has_either_sign)
    hasher.add(fmt::format("{:.20g} {}", argument.step, spec.has_either_sign));
  if (spec.is_unchecked) hasher.add("unchecked");
  if (spec.is_kept) hasher.add("kept");
  hasher.add_double(argument.rtol).add_double(argument.atol.value_or(-1));
  for (const std::optional<std::string>& path : {argument.file, argument.expected_file}) {
    hasher.add(path ? problem.files.entries().at(*path).hash : "");
  }
  for (const auto& [index, offset] : spec.parts)
    hasher.add(problem.arguments[index].name).add_integer(static_cast<int64_t>(offset));
  if (const auto& map = argument.map) {
    hasher.add(fmt::format("{} / {} / {} / {} {}", fmt::join(map->shape, " "), fmt::join(map->strides, " "),
                           fmt::join(map->box, " "), map->swizzle, map->l2_promotion));
    if (map->offset > 0) hasher.add_integer(static_cast<int64_t>(map->offset));
  }
}

void add_call(Hasher& hasher, const Launch& launch, const Problem& problem) {
  hasher.add("launch").add(launch.kernel);
  for (const size_t index : launch.arguments) hasher.add(problem.arguments[index].name);
  for (const auto& [symbol, index] : launch.constants) hasher.add(symbol).add(problem.arguments[index].name);
}

// Hashes the reference by the text of its expressions, since the baseline's values must not matter to what a
// reference computes.
void add_reference(Hasher& hasher, const Problem& problem) {
  if (const std::optional<std::string> source = problem.reference_hash()) hasher.add(*source);
  for (const Launch& launch : problem.reference_launches()) {
    add_call(hasher, launch, problem);
    hasher.add(launch.when ? launch.when->text() : "").add(launch.extent_in_groups ? "groups" : "global");
    for (const Expression& extent : launch.extent) hasher.add(extent.text());
    for (const Expression& local : launch.local) hasher.add(local.text());
    for (const Expression& length : launch.cluster) hasher.add(length.text());
  }
}

// Hashes how a kernel is measured and who judges it. What is left out of a problem adds nothing, so that
// stored keys stay as they are.
void add_measuring(Hasher& hasher, const KernelSpec& kernel, const Plan& plan) {
  if (kernel.samples) hasher.add("samples").add_integer(static_cast<int64_t>(*kernel.samples));
  if (kernel.measures_energy) hasher.add("energy");
  // A callback is told the configuration, so no two are duplicates of each other.
  if (kernel.callbacks) hasher.add("callbacks").add(kernel.callbacks->identity).add(config_key(plan.config));
}

// Returns the paths of the files that a user's program gets at these sizes.
std::vector<std::string> files_of_programs(const Problem& problem, const Sizes& sizes) {
  if (problem.commands() != nullptr) return problem.commands()->files;
  return problem.tensors() != nullptr ? problem.tensors()->files_at(sizes) : std::vector<std::string>();
}

// Returns whether a tensor program's call at these sizes leaves the configuration out.
bool is_pruned_at(const Problem& problem, const Sizes& sizes, const Config& config) {
  const TensorProgram::Call* call =
      problem.tensors() != nullptr ? problem.tensors()->find_call(sizes) : nullptr;
  if (call == nullptr || !call->configurations) return false;
  const std::optional<Point> point = locate(call->configurations->axes, config);
  return !point || std::ranges::count(call->configurations->points, *point) == 0;
}

// Returns whether a constraint excludes the scope. As in a space, a constraint that cannot be evaluated is an
// error only if no other excludes it.
bool is_excluded(const Problem& problem, const Scope& scope) {
  std::exception_ptr mistake;
  for (const Expression& constraint : problem.constraints) {
    for (const Expression& part : constraint.conjuncts()) {
      try {
        if (!part.evaluate(scope).truth()) return true;
      } catch (const InputError&) {
        mistake = std::current_exception();
      }
    }
  }
  if (mistake) std::rethrow_exception(mistake);
  return false;
}

}  // namespace

Plan plan_variant(const Problem& problem, const Sizes& sizes, const Config& config,
                  const Descriptor& device) {
  return plan_program(problem, PlanOf::kVariant, config, scope_of(sizes, config, device.scope()));
}

Plan plan_reference(const Problem& problem, const Sizes& sizes, const Config& baseline,
                    const Descriptor& device) {
  Plan plan = plan_program(problem, PlanOf::kReference, baseline, scope_of(sizes, baseline, device.scope()));
  // A CPU's driver compiles a kernel for each work-group size, and would choose another at each derived size.
  constexpr double kFewItems = 1 << 20;
  for (BoundLaunch& launch : plan.launches) {
    const double items =
        std::accumulate(launch.global.begin(), launch.global.end(), 1.0, std::multiplies<double>());
    if (device.type == "cpu" && launch.local.empty() && items <= kFewItems)
      launch.local.assign(launch.global.size(), 1);
  }
  return plan;
}

bool is_excluded_at(const Problem& problem, const Sizes& sizes, const Config& config,
                    const Descriptor& device) {
  return is_pruned_at(problem, sizes, config) ||
         is_excluded(problem, scope_of(sizes, config, device.scope()));
}

std::vector<Sizes> allowed_check_sizes(const Problem& problem, const Sizes& tuned, const Config& config,
                                       const Descriptor& device) {
  if (device.is_replay() || problem.module()) return {tuned};
  const Sizes multiples =
      problem.is_tied_to_named_sizes() ? Sizes() : problem.multiples_of(config, device.scope());
  std::vector<Sizes> all;
  for (const Sizes& named : problem.sizes_to_check(tuned)) {
    Sizes sizes = padded_to(named, multiples);
    if (std::ranges::count(all, sizes) == 0 && !is_excluded_at(problem, sizes, config, device)) {
      all.push_back(std::move(sizes));
    }
  }
  return all;
}

void require_plannable(const Problem& problem, const Sizes& tuned, const Config& baseline,
                       const Descriptor& device) {
  for (const Sizes& sizes : allowed_check_sizes(problem, tuned, baseline, device)) {
    plan_variant(problem, sizes, baseline, device);
    plan_reference(problem, sizes, baseline, device);
  }
  for (const auto& amount : {problem.flops, problem.bytes}) {
    if (amount) static_cast<void>(amount->number(scope_of(tuned)));
  }
}

std::string trial_key(const Problem& problem, const Sizes& sizes, const Config& config,
                      const Descriptor& device) {
  if (device.is_replay()) {
    Hasher hasher;
    hasher.add(device.device_class()).add(to_string(config));
    return (replays_several_sizes(device) ? hasher.add(to_string(sizes)) : hasher).hex();
  }
  if (problem.module()) {
    Hasher hasher;
    hasher.add(problem.source_hash.stored())
        .add(problem.overrides.method.suffix())
        .add(device.device_class());
    return hasher.add(config_key(config)).add(problem.verified ? "verified" : "unverified").hex();
  }
  return plan_key(problem, sizes, plan_variant(problem, sizes, config, device), device);
}

std::string plan_key(const Problem& problem, const Sizes& sizes, const Plan& plan, const Descriptor& device) {
  Hasher hasher;
  hasher.add(std::string(kMeasuringMethod) + plan.method.suffix())
      .add(device.device_class())
      .add(to_string(sizes));
  hasher.add(problem.source_hash.stored()).add(plan.macros).add(plan.options);
  // Earlier releases have stored compile errors for such sources, whose host code is now left out.
  if (may_have_host_code(problem)) hasher.add("without host code");

  std::map<std::string_view, const BoundArgument*> by_name;
  for (const BoundArgument& argument : plan.arguments) by_name[argument.spec->name] = &argument;
  for (const auto& entry : by_name) add_argument(hasher, *entry.second, problem);

  for (const BoundLaunch& launch : plan.launches) {
    add_call(hasher, *launch.spec, problem);
    hasher.add_integer(static_cast<int64_t>(launch.index))
        .add_integer(static_cast<int64_t>(launch.local.size()));
    for (const size_t items : launch.local) hasher.add_integer(static_cast<int64_t>(items));
    for (const size_t items : launch.global) hasher.add_integer(static_cast<int64_t>(items));
    for (const size_t groups : launch.cluster) hasher.add_integer(static_cast<int64_t>(groups));
  }

  for (const std::string& path : files_of_programs(problem, sizes)) {
    if (const auto data = problem.files.entries().find(path); data != problem.files.entries().end())
      hasher.add(data->second.hash);
  }
  if (problem.kernel() != nullptr) add_measuring(hasher, *problem.kernel(), plan);
  hasher.add(problem.verified ? "verified" : "unverified");
  if (problem.verified) add_reference(hasher, problem);
  return hasher.hex();
}

}  // namespace tunefarm
