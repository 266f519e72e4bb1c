#include "search/problem_space.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "layout/verifier.h"
#include "problem/plan.h"
#include "problem/recording/recording_set.h"

namespace tunefarm {
namespace {

// Evaluates a parameter's values, dropping those that repeat the same macro text. Throws InputError if there
// are none or too many, or if one is not allowed.
Axis axis_of(const Problem& problem, const NamedExpression& parameter, const Scope& constants) {
  const Place& place = parameter.expression.place();
  const Value values = parameter.expression.evaluate(constants);
  Axis axis{parameter.name, {}};
  const Value::List listed = values.is_list() ? values.list() : Value::List{values};
  if (listed.empty()) throw InputError(place, fmt::format("'{}' has no values", axis.name));
  if (listed.size() > kMaxValues) {
    throw InputError(
        place, fmt::format("'{}' has {} values; the limit is {}", axis.name, listed.size(), kMaxValues));
  }
  std::set<std::string> macros;
  for (const Value& value : listed) {
    problem.check_parameter_value(value, place);
    if (macros.insert(value.macro()).second) axis.values.push_back(value);
  }
  return axis;
}

bool needs_device(const Expression& expression) {
  return std::ranges::any_of(expression.names(),
                             [](const std::string& name) { return name.starts_with("device."); });
}

std::string quoted_text(const Expression& expression) { return fmt::format("({})", expression.text()); }

// Adds constraints that exclude what the device cannot launch, as far as the problem file shows it. They
// tolerate errors, so that a mistake in a launch expression is reported in the user's own terms when the
// launch is planned.
void add_device_limits(const Problem& problem, std::vector<Constraint>& constraints) {
  for (const Launch& launch : problem.launches()) {
    const auto limit = [&](const std::string& amount, const std::string& name, const std::string& what) {
      const std::string excuse = launch.when ? fmt::format("not {} or ", quoted_text(*launch.when)) : "";
      constraints.push_back({Expression(fmt::format("{}{} <= device.{}", excuse, amount, name), launch.place),
                             fmt::format("{} of '{}' fits device.{}", what, launch.kernel, name), true});
    };

    // Limit the work-group's size, in total and in each dimension.
    std::vector<std::string> lengths;
    for (const Expression& length : launch.local) lengths.push_back(quoted_text(length));
    if (!lengths.empty())
      limit(fmt::format("{}", fmt::join(lengths, " * ")), "max_group_size", "the work-group");
    for (size_t axis = 0; axis < lengths.size(); ++axis) {
      limit(lengths[axis], fmt::format("max_group_size_{}", "xyz"[axis]), "the work-group");
    }

    // Limit each buffer's size, and the total of the local memory arguments.
    std::vector<std::string> local_bytes;
    for (const size_t index : launch.uses) {
      const Argument& argument = problem.arguments[index];
      if (!argument.is_buffer() && argument.access != Access::kLocal) continue;
      const std::string bytes =
          fmt::format("{} * {}", quoted_text(argument.count), traits_of(argument.type).bytes);
      if (argument.access == Access::kLocal) {
        local_bytes.insert(local_bytes.end(),
                           static_cast<size_t>(std::ranges::count(launch.arguments, index)), bytes);
      } else {
        limit(bytes, "max_buffer", fmt::format("the buffer '{}'", argument.name));
      }
    }
    if (!local_bytes.empty()) {
      limit(fmt::format("{}", fmt::join(local_bytes, " + ")), "local_memory", "the local memory");
    }
  }
}

// Returns the problem's own constraints, plus those implied by the device's limits.
std::vector<Constraint> constraints_of(const Problem& problem, bool has_device) {
  std::vector<Constraint> constraints;
  for (const Expression& expression : problem.constraints) {
    if (has_device || !needs_device(expression)) constraints.push_back({expression, expression.text()});
  }
  if (has_device) add_device_limits(problem, constraints);
  return constraints;
}

// Throws an InputError that names the constraint which, on its own, removes the most configurations.
[[noreturn]] void explain_emptiness(const Space& space) {
  size_t worst = 0;
  Count max_removed = -1;
  for (size_t i = 0; i < space.constraints().size(); ++i) {
    const Count removed = space.cartesian() - space.under_only(i).count();
    if (removed > max_removed) {
      worst = i;
      max_removed = removed;
    }
  }
  const Constraint& constraint = space.constraints().at(worst);
  throw InputError(
      constraint.expression.place(),
      fmt::format("the constraints leave no configuration{}; \"{}\" removes the most, {:.0f} of {:.0f}",
                  space.is_exact() ? "" : " that could be found", constraint.label, max_removed,
                  space.cartesian()));
}

// Returns the space with the preset's parameters fixed at its values. A hint's unavailable values are
// skipped. For another preset, an unavailable value returns nothing if the parameter's values depend on the
// size or device, and otherwise throws InputError.
std::optional<Space> pinned(const Problem& problem, const Space& space, const Preset& preset) {
  std::vector<Axis> axes = space.axes();
  for (const auto& [name, setting] : preset.values) {
    const auto axis = std::ranges::find(axes, name, &Axis::name);
    const auto value = std::ranges::find(axis->values, setting.evaluate(Scope()));
    if (value == axis->values.end()) {
      if (preset.is_hint) continue;
      if (!problem.parameters[static_cast<size_t>(axis - axes.begin())].expression.names().empty()) {
        return std::nullopt;
      }
      throw InputError(setting.place(), fmt::format("{} is not among the values of '{}': {:.200}",
                                                    setting.text(), name, Value(axis->values).repr()));
    }
    axis->values = {Value(*value)};
  }
  return Space(std::move(axes), space.constraints(), space.constants());
}

// Returns the first valid point with the preset's values, or nothing if the preset does not apply here.
// Throws InputError if a preset other than a hint breaks a constraint that depends on neither size nor
// device.
std::optional<Point> point_for(const Problem& problem, const Space& space, const Preset& preset) {
  if (preset.when && !preset.when->evaluate(space.constants()).truth()) return std::nullopt;
  const std::optional<Space> narrow = pinned(problem, space, preset);
  if (!narrow) return std::nullopt;
  if (const std::optional<Point> point = narrow->first()) return space.point_of(narrow->config_at(*point));
  for (size_t i = 0; i < space.constraints().size() && !preset.is_hint; ++i) {
    const Constraint& constraint = space.constraints()[i];
    const auto is_constant = [&](const std::string& name) { return space.constants().contains(name); };
    if (std::ranges::none_of(constraint.expression.names(), is_constant) && !narrow->under_only(i).first()) {
      throw InputError(preset.place,
                       fmt::format("this configuration breaks the constraint \"{}\" of line {}",
                                   constraint.label, constraint.expression.place().line.value_or(0)));
    }
  }
  return std::nullopt;
}

}  // namespace

Space space_of(const Problem& problem, const Sizes& sizes, const Descriptor* device, size_t effort) {
  if (problem.module() && device == nullptr)
    throw InputError(Place{"--device"}, "a module's space depends on the device");
  if (problem.module()) return Space(std::make_shared<const layout::Model>(problem, *device));
  if (device != nullptr && device->is_replay()) device = nullptr;  // a recording has no limits
  Scope constants = scope_of(sizes, {}, device != nullptr ? device->scope() : Scope());
  std::vector<Axis> axes;
  for (const NamedExpression& parameter : problem.parameters)
    axes.push_back(axis_of(problem, parameter, constants));
  std::vector<Constraint> constraints = constraints_of(problem, device != nullptr);
  const auto restrict_to = [&](std::shared_ptr<const Table> table, const char* label) {
    const Place place{problem.files.shown(problem.files.main())};
    if (table) constraints.push_back({Expression(Value(true), place), label, false, std::move(table)});
  };
  restrict_to(recorded_configurations(problem, sizes), "it was recorded");
  if (const TensorProgram::Call* call = problem.tensors() ? problem.tensors()->find_call(sizes) : nullptr)
    restrict_to(call->configurations, "it is listed, and not pruned");
  return {std::move(axes), std::move(constraints), std::move(constants), effort};
}

Fit::Fit(const Problem& problem, Sizes sizes, Descriptor device)
    : problem_(problem),
      sizes_(std::move(sizes)),
      device_(std::move(device)),
      constraints_(constraints_of(problem, !device_.is_replay())) {
  if (problem.module() && device_.runs(problem.backend()))
    model_ = std::make_shared<const layout::Model>(problem, device_);
}

bool Fit::is_of_problem(const Config& config) const {
  if (problem_.module())
    return model_ && std::ranges::equal(config, model_->axes(), {}, &Config::value_type::first, &Axis::name);
  return std::ranges::is_permutation(config, problem_.parameters, {}, &Config::value_type::first,
                                     &NamedExpression::name);
}

std::optional<std::string> Fit::why_not(const Config& config) const {
  if (!is_of_problem(config)) return "it has other parameters than the problem";
  if (model_) {
    const std::optional<Point> point = model_->point_of(config);
    if (!point) return "it has a layout or a tile that this device lacks";
    return layout::why_unfit(model_->estimate(*point));
  }

  // Check each parameter's value, then the constraints, and then that the launches can be planned.
  const Scope scope = scope_of(sizes_, config, device_.scope());
  try {
    for (const auto& [name, values] : problem_.parameters) {
      problem_.check_parameter_value(scope.at(name), values.place());
      if (values.names().empty() || (device_.is_replay() && needs_device(values))) continue;
      if (!axis_of(problem_, {name, values}, scope).index_of(scope.at(name)))
        return fmt::format("{} cannot be {} here", name, scope.at(name).repr());
    }
    for (const Constraint& constraint : constraints_) {
      if (!constraint.expression.evaluate(scope).truth())
        return fmt::format("it breaks \"{}\"", constraint.label);
    }
    if (problem_.tensors() && is_excluded_at(problem_, sizes_, config, device_))
      return "it is not listed, or is pruned at this size";
    if (!device_.is_replay()) plan_variant(problem_, sizes_, config, device_);
  } catch (const InputError& error) {
    return error.what();
  }
  return std::nullopt;
}

void check_launches(const Problem& problem, const Sizes& sizes, const Descriptor& device, const Space& space,
                    const Point& baseline) {
  if (device.is_replay() || problem.module()) return;
  require_plannable(problem, sizes, space.config_at(baseline), device);

  constexpr size_t kMaxPlans = 2'000;
  Random random(0);
  for (size_t axis = 0; axis < baseline.size(); ++axis) {
    for (size_t value = 0; value < std::min(space.axes()[axis].values.size(), kMaxPlans / baseline.size());
         ++value) {
      Point point = baseline;
      point[axis] = static_cast<uint16_t>(value);
      if (const std::optional<Point> valid = space.repair(point, axis, random)) {
        plan_variant(problem, sizes, space.config_at(*valid), device);
      }
    }
  }
}

Opening opening_of(const Problem& problem, const Space& space) {
  if (space.model() != nullptr) return {space.model()->as_it_came()};
  const std::optional<Point> first = space.first();
  if (!first) explain_emptiness(space);

  Opening opening{*first, {}, {}};
  if (problem.default_config) {
    const std::optional<Point> point = point_for(problem, space, *problem.default_config);
    opening.baseline = point.value_or(*first);
    if (!point) {
      opening.note =
          "[default] is not valid for this size and device; the first valid configuration stands in";
    }
  }

  for (const Preset& start : problem.starts) {
    if (start.when && needs_device(*start.when) && !space.constants().contains("device.type")) continue;
    if (std::optional<Point> point = point_for(problem, space, start)) {
      opening.starts.push_back(std::move(*point));
    }
  }
  return opening;
}

}  // namespace tunefarm
