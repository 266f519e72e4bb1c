#include "kernels/starter/guesses.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "common/json_value.h"
#include "common/text.h"
#include "kernels/starter/grid.h"
#include "kernels/starter/names.h"

namespace tunefarm::starter {
namespace {

constexpr double kUsualItems = 1 << 20;
constexpr int64_t kSmallSize = 4;

bool is_integer_scalar(const Variable& formal) {
  return !formal.is_pointer && formal.type.is_integer() && formal.type.lanes == 1;
}

// Returns the value for one of `count` real scalars. The values differ, so that a check notices if two are
// swapped. They lie well inside the inputs' range, so that a threshold acts; and they rise, as a lower and an
// upper bound do.
std::string value_of_scalar(size_t position, size_t count) {
  constexpr double kLowest = 0.2;
  constexpr double kHighest = 0.7;
  const double share =
      static_cast<double>(count - 1 - position) / static_cast<double>(std::max<size_t>(count, 3) - 1);
  return fmt::format("{:.3g}", kHighest * std::pow(kLowest / kHighest, share));
}

// Returns a default, and the three nearest of its doubles and halves.
std::vector<int64_t> values_around(int64_t usual) {
  constexpr size_t kValues = 4;
  if (usual == 0) return {0, 1};
  std::vector<int64_t> values{usual};
  for (const int64_t divisor : {4, 2}) {
    if (usual % divisor == 0) values.push_back(usual / divisor);
  }
  for (int64_t factor = 2; values.size() < kValues; factor *= 2) values.push_back(usual * factor);
  return values;
}

// Returns the source's knobs, and one for each value of the kernel's template.
std::vector<Knob> knobs_with_template_values(const Reading& reading) {
  std::vector<Knob> knobs = reading.knobs;
  for (const TemplateParameter& parameter : reading.kernel->template_parameters) {
    if (parameter.type) continue;
    Knob& knob = knobs.emplace_back(Knob{knob_of_template_value(parameter.name)});
    if (parameter.is_bool) knob = {.name = knob.name, .kind = Knob::Kind::kChoice, .choices = {0, 1}};
  }
  return knobs;
}

std::vector<std::string> integer_arguments_of(const Function& kernel) {
  std::vector<std::string> symbols;
  for (const Variable& formal : kernel.formals) {
    if (is_integer_scalar(formal)) symbols.push_back(symbol_of_argument(formal.name));
  }
  return symbols;
}

// Returns the kernel's name as a launch gives it, with its namespaces and its template's arguments.
std::string instance_of(const Function& kernel) {
  std::vector<std::string> arguments;
  for (const TemplateParameter& each : kernel.template_parameters)
    arguments.push_back(each.type ? each.type->name : knob_of_template_value(each.name));
  return kernel.scope + kernel.name +
         (arguments.empty() ? "" : fmt::format("<{}>", fmt::join(arguments, ", ")));
}

class ProblemGuesser {
 public:
  ProblemGuesser(const Reading& reading, Dialect dialect, Effort& effort)
      : reading_(reading),
        kernel_(*reading.kernel),
        effort_(effort),
        knobs_(knobs_with_template_values(reading)),
        integers_(integer_arguments_of(kernel_)),
        indexing_(follow_indices(*reading.unit, kernel_)),
        grid_(guess_grid(indexing_, integers_, knobs_)),
        guesses_{.dialect = dialect,
                 .kernel = kernel_.name,
                 .kernels_in_source = static_cast<size_t>(
                     std::ranges::count_if(reading.unit->functions(), &Function::is_kernel)),
                 .only_tested = reading.only_tested} {}

  Guesses guess() {
    fix_offsets_and_switches();
    tie_strides();
    guess_arguments();
    guess_launch();
    guess_sizes();
    guess_parameters();
    put_defaults_in_counts();
    find_reference();
    guesses_.scale_to(kUsualItems);
    return std::move(guesses_);
  }

 private:
  [[nodiscard]] bool is_in_an_extent(const std::string& symbol) const {
    return std::ranges::any_of(grid_.axes, [&](const Grid::Axis& axis) {
      return axis.extent != axis.side && axis.extent.has(symbol) && !axis.extent.is_divided_by(symbol);
    });
  }
  [[nodiscard]] bool is_in_a_side(const std::string& symbol) const {
    return grid_.volume_of(&Grid::Axis::side).has(symbol);
  }
  [[nodiscard]] bool is_in_a_tile(const std::string& symbol) const {
    return std::ranges::any_of(grid_.axes, [&](const Grid::Axis& axis) {
      return axis.tile.has(symbol) || axis.extent.is_divided_by(symbol);
    });
  }
  [[nodiscard]] bool is_a_bound(const std::string& symbol) const {
    effort_.spend(indexing_.guards.size() + indexing_.highest.size());
    const auto has_it = [&](const Polynomial& bound) { return bound.positive_terms().has(symbol); };
    return std::ranges::any_of(indexing_.guards, has_it, &Indexing::Guard::bound) ||
           std::ranges::any_of(indexing_.highest, [&](const auto& entry) { return has_it(entry.second); });
  }

  // Returns whether the argument is added to indices as it is, and has no other part in them.
  [[nodiscard]] bool is_only_added(const std::string& symbol) const {
    bool is_added = false;
    for (const Indexing::Reach& reach : indexing_.reaches) {
      effort_.spend(1);
      if (!reach.index || !reach.index->has(symbol)) continue;
      if (!reach.index->factor_of(symbol).is_constant()) return false;
      is_added = true;
    }
    return is_added && !is_a_bound(symbol) && !suggests_large_size(symbol) && !suggests_small_size(symbol);
  }

  // Offsets and switches are no sizes, so they get values of their own.
  void fix_offsets_and_switches() {
    for (const Variable& formal : kernel_.formals) {
      const std::string symbol = symbol_of_argument(formal.name);
      if (!is_integer_scalar(formal) || is_in_an_extent(symbol)) continue;
      if (suggests_offset(symbol) || is_only_added(symbol)) {
        fixed_[symbol] = 0;
      } else if (formal.type.name == "bool" || suggests_switch(symbol)) {
        fixed_[symbol] = 1;
      }
    }
  }

  [[nodiscard]] Polynomial with_fixed(Polynomial value) const {
    for (const std::string& symbol : value.symbols()) {
      if (fixed_.contains(symbol) && value.is_handy()) value = value.with(symbol, fixed_.at(symbol));
    }
    return value;
  }

  // Returns one more than the highest value of an index, or nothing if it is not known in sizes and knobs.
  [[nodiscard]] std::optional<Polynomial> end_of(const std::optional<Polynomial>& index) const {
    const std::optional<Polynomial> highest =
        index ? grid_.highest(*index, indexing_, effort_) : std::nullopt;
    if (!highest) return std::nullopt;
    const Polynomial end = with_fixed(*highest + 1);
    const auto is_known = [&](const std::string& name) {
      const auto knob = std::ranges::find(knobs_, name, &Knob::name);
      return (knob != knobs_.end() && knob->kind != Knob::Kind::kText) ||
             std::ranges::count(integers_, name) > 0 || std::ranges::count(grid_.new_sizes, name) > 0 ||
             std::ranges::count(grid_.new_knobs, name) > 0;
    };
    return end.is_handy() && std::ranges::all_of(end.symbols(), is_known) ? std::optional(end) : std::nullopt;
  }

  // Gives each stride the value that packs its buffer densely: the length of what it steps over.
  void tie_strides() {
    std::vector<std::string> strides;
    std::ranges::copy_if(integers_, std::back_inserter(strides), [&](const std::string& name) {
      return suggests_stride(name) && !fixed_.contains(name) && !is_in_an_extent(name);
    });
    for (const std::string& stride : strides) {
      const auto is_below = [&](const Polynomial::Powers& powers, double) {
        return std::ranges::none_of(strides, [&](const std::string& each) {
          return powers.contains(each) && !fixed_.contains(each);
        });
      };
      for (const Indexing::Reach& reach : indexing_.reaches) {
        effort_.spend(strides.size());
        const Polynomial steps = reach.index.value_or(0).factor_of(stride).where(
            [](const auto& powers, double) { return is_running(Polynomial(powers, 1)); });
        const std::optional<Polynomial> length =
            steps == 0 ? std::nullopt : end_of(reach.index->where(is_below));
        if (!length) continue;
        const auto unit = std::ranges::min_element(steps.terms(), {},
                                                   [](const auto& term) { return std::abs(term.second); });
        const Polynomial dense = length->positive_terms() * (1 / std::max(unit->second, 1.0));
        // An input's stride that steps over more than one row, as that of a convolution does, is not a pitch.
        const bool is_pitch =
            reach.writes ||
            dense.where([](const auto& powers, double) { return !powers.empty(); }).terms().size() <= 1;
        if (dense != 0 && dense.is_handy()) fixed_[stride] = is_pitch ? dense : 1;
        if (is_pitch) break;
      }
    }
  }

  // Returns how many elements the kernel reaches in a buffer, and whether all of its indices were followed.
  [[nodiscard]] std::pair<Polynomial, bool> reach_into(const std::string& buffer) const {
    constexpr double kFewElements = 16;
    Polynomial growing;
    Polynomial constant;
    bool is_followed = true;
    for (const Indexing::Reach& reach : indexing_.reaches) {
      effort_.spend(1);
      if (reach.buffer != buffer) continue;
      const std::optional<Polynomial> end = end_of(reach.index);
      Polynomial& count = end && end->is_constant() ? constant : growing;
      const Polynomial wider = count.envelope_with(end.value_or(0));
      is_followed = is_followed && end && wider.is_handy();
      if (wider.is_handy()) count = wider;
    }
    if (growing == 0 || constant.value_at({}) > kFewElements) growing = growing.envelope_with(constant);
    return {growing, is_followed};
  }

  [[nodiscard]] Access access_to(const Variable& formal) const {
    if (formal.is_local) return Access::kLocal;
    bool is_reached = false;
    bool is_read = false;
    bool is_written = false;
    bool is_another_written = false;
    for (const Indexing::Reach& reach : indexing_.reaches) {
      const bool is_own = reach.buffer == formal.name;
      is_reached = is_reached || is_own;
      is_read = is_read || (is_own && reach.reads);
      is_written = is_written || (is_own && reach.writes);
      is_another_written = is_another_written || (!is_own && reach.writes && is_global(reach.buffer));
    }
    if (formal.is_const || (is_reached && !is_written && is_another_written)) return Access::kRead;
    // Of several outputs, a switch may leave one untouched, and a "write" buffer would then hold no number.
    const bool has_inputs = std::ranges::any_of(
        indexing_.reaches, [&](const Indexing::Reach& each) { return each.reads && is_global(each.buffer); });
    return is_written && !is_read && !(is_another_written && has_inputs) ? Access::kWrite
                                                                         : Access::kReadWrite;
  }

  [[nodiscard]] bool is_global(const std::string& buffer) const {
    effort_.spend(kernel_.formals.size());
    const auto formal = std::ranges::find(kernel_.formals, buffer, &Variable::name);
    return formal != kernel_.formals.end() && !formal->is_local;
  }

  // Where an index could not be followed, a buffer is taken to span the grid, or the work-group if it is
  // local.
  [[nodiscard]] Guesses::Argument buffer_for(const Variable& formal) const {
    const auto [reached, is_followed] = reach_into(formal.name);
    Guesses::Argument buffer{
        .name = formal.name, .type = formal.type, .access = access_to(formal), .count = reached};
    if (!is_followed || reached == 0 || formal.is_local) {
      const Polynomial spanned = grid_.volume_of(formal.is_local ? &Grid::Axis::side : &Grid::Axis::extent);
      buffer.count = reached.envelope_with(with_fixed(spanned) * static_cast<double>(formal.type.lanes));
    }
    buffer.is_unsure = !is_followed;
    return buffer;
  }

  void guess_arguments() {
    const auto is_real = [](const Variable& formal) {
      return !formal.is_pointer && !is_integer_scalar(formal);
    };
    const auto reals = static_cast<size_t>(std::ranges::count_if(kernel_.formals, is_real));
    size_t next_real = 0;
    for (const Variable& formal : kernel_.formals) {
      const std::string symbol = symbol_of_argument(formal.name);
      Guesses::Argument argument{formal.name, formal.type};
      if (formal.is_pointer) {
        argument = buffer_for(formal);
      } else if (is_real(formal)) {
        argument.value = formal.type.is_integer() ? "1" : value_of_scalar(next_real++, reals);
        argument.is_required = true;
      } else if (fixed_.contains(symbol)) {
        argument.count = with_fixed(fixed_.at(symbol));
        argument.is_required = true;
      } else {
        argument.value = dump(symbol);
      }
      guesses_.arguments.push_back(std::move(argument));
    }
    for (const auto& [variable, count] : indexing_.constants) {
      guesses_.arguments.push_back({.name = variable.name,
                                    .type = variable.type,
                                    .access = Access::kRead,
                                    .count = end_of(count - 1).value_or(1),
                                    .is_symbol = true});
    }
  }

  void guess_launch() {
    Guesses::Launch& launch = guesses_.launch;
    launch.kernel = instance_of(kernel_);
    for (const Guesses::Argument& argument : guesses_.arguments) {
      if (argument.is_symbol) {
        launch.constants.emplace_back(argument.name, argument.name);
      } else {
        launch.arguments.push_back(argument.name);
      }
    }
    Polynomial items = 1;
    for (const Grid::Axis& axis : grid_.axes) {
      launch.local.push_back(axis.side);
      launch.global.push_back(with_fixed(axis.items()));
      items = items * launch.global.back();
    }
    if (std::ranges::count(indexing_.reaches, kSharedMemory, &Indexing::Reach::buffer) > 0) {
      constexpr double kBytesOfAnItem = 8;
      const auto [reached, is_followed] = reach_into(kSharedMemory);
      launch.shared_memory =
          reached.envelope_with(is_followed ? 0 : grid_.volume_of(&Grid::Axis::side) * kBytesOfAnItem);
    }
    for (const Indexing::Reach& reach : indexing_.reaches) {
      const Polynomial work = items * end_of(reach.rounds - 1).value_or(1).positive_terms();
      if (guesses_.work.empty() || guesses_.work.back() != work) guesses_.work.push_back(work);
    }
  }

  [[nodiscard]] bool is_in_a_count(const std::string& symbol) const {
    return std::ranges::any_of(guesses_.arguments, [&](const Guesses::Argument& each) {
      return each.access != Access::kLocal && each.count.has(symbol);
    });
  }

  // Returns whether a macro says what is computed, as a width does, and not how.
  [[nodiscard]] bool is_size_macro(const Knob& knob) const {
    return knob.kind == Knob::Kind::kNumber && !suggests_tuning(knob.name) && !is_in_a_side(knob.name) &&
           (is_in_an_extent(knob.name) ||
            ((is_in_a_count(knob.name) || (suggests_large_size(knob.name) && !knob.fallback)) &&
             !is_in_a_tile(knob.name)));
  }

  [[nodiscard]] bool is_large(const std::string& size) const {
    if (is_in_an_extent(size)) return true;
    return !suggests_small_size(size) &&
           (is_in_a_count(size) || is_a_bound(size) || suggests_large_size(size));
  }

  // A macro is large only with good reason, as it may unroll a loop or size an array.
  [[nodiscard]] Guesses::Size size_for_macro(const Knob& knob) const {
    constexpr int64_t kSideOfAnArray = 32;
    const bool seems_large =
        is_in_an_extent(knob.name) || (suggests_large_size(knob.name) && !suggests_small_size(knob.name));
    const bool may_grow = !knob.fallback && !indexing_.in_array_sides.contains(knob.name);
    return {knob.name, knob.fallback.value_or(seems_large ? kSideOfAnArray : kSmallSize),
            seems_large && may_grow, true};
  }

  void guess_sizes() {
    for (const std::string& name : integers_) {
      if (!fixed_.contains(name)) guesses_.sizes.push_back({name, kSmallSize, is_large(name)});
    }
    for (const std::string& name : grid_.new_sizes) guesses_.sizes.push_back({name, kSmallSize, true});
    for (const Knob& knob : knobs_) {
      if (is_size_macro(knob)) guesses_.sizes.push_back(size_for_macro(knob));
    }
  }

  // Returns the values of a numeric knob, with the default first.
  [[nodiscard]] std::vector<int64_t> numbers_for(const Knob& knob) const {
    if (knob.kind == Knob::Kind::kDefined) return {1};
    if (knob.kind == Knob::Kind::kChoice) return knob.choices;
    if (knob.fallback) return values_around(*knob.fallback);
    if (is_in_a_side(knob.name)) {
      const size_t long_sides =
          std::ranges::count_if(grid_.axes, [](const Grid::Axis& axis) { return axis.side != 1; });
      if (long_sides == 1) return {32, 64, 128, 256};
      return long_sides == 2 ? std::vector<int64_t>{4, 8, 16, 32} : std::vector<int64_t>{2, 4, 8};
    }
    if (!knob.is_of_kernel && suggests_work_group(knob.name)) return {32};
    if (suggests_tile(knob.name) && !is_in_a_tile(knob.name)) return {16, 8, 32};
    return {1, 2, 4, 8};
  }

  // Returns whether a side of the work-group changes how much is written, as where each group gives one sum.
  [[nodiscard]] bool shapes_an_output(const std::string& knob) const {
    return is_in_a_side(knob) &&
           std::ranges::any_of(guesses_.arguments, [&](const Guesses::Argument& buffer) {
             const auto largest = std::ranges::max_element(
                 buffer.count.terms(), {}, [](const auto& term) { return term.first.size(); });
             return buffer.is_global_buffer() && buffer.access != Access::kRead &&
                    largest != buffer.count.terms().end() &&
                    Polynomial(largest->first, 1).is_divided_by(knob);
           });
  }

  void guess_parameters() {
    std::vector<Knob> knobs = knobs_;
    for (const std::string& name : grid_.new_knobs) knobs.push_back({name});
    for (const Knob& knob : knobs) {
      if (is_size_macro(knob)) continue;
      Guesses::Parameter& parameter = guesses_.parameters.emplace_back(Guesses::Parameter{knob.name});
      if (knob.kind == Knob::Kind::kText) {
        parameter.values = {dump(knob.text)};
        continue;
      }
      for (const int64_t value : numbers_for(knob)) parameter.values.push_back(std::to_string(value));
      if (std::ranges::count(grid_.new_knobs, knob.name) > 0)
        parameter.remark = "the work-group; remove it if the kernel assumes one";
      if (!knob.is_of_kernel) parameter.remark = "this kernel does not seem to use it";
      if (shapes_an_output(knob.name))
        parameter.remark = "an output's length depends on it, so other values cannot be compared";
      if (!knob.is_of_kernel || shapes_an_output(knob.name)) parameter.values.resize(1);
    }
  }

  // All configurations share the buffers, so counts and strides get the parameters' defaults.
  void put_defaults_in_counts() {
    const std::map<std::string, int64_t> values = guesses_.values();
    for (Guesses::Argument& argument : guesses_.arguments) {
      if (argument.access == Access::kLocal) continue;
      for (const Guesses::Parameter& parameter : guesses_.parameters) {
        if (argument.count.has(parameter.name))
          argument.count =
              argument.count.with(parameter.name, static_cast<double>(values.at(parameter.name)));
      }
      if (argument.is_global_buffer() && argument.count.positive_terms() == 0) argument.count = 1;
      if (argument.access != Access::kScalar || !argument.value.empty()) continue;
      const std::string text = argument.count.text();
      argument.value = parse_number<int64_t>(text) ? text : dump(text);
    }
  }

  // The reference is another kernel that is named like one, and takes only this kernel's arguments.
  void find_reference() {
    const auto is_argument = [&](const Variable& formal) {
      effort_.spend(kernel_.formals.size());
      return std::ranges::count(kernel_.formals, formal.name, &Variable::name) > 0;
    };
    const std::vector<Function>& functions = reading_.unit->functions();
    const auto other = std::ranges::find_if(functions, [&](const Function& each) {
      return each.is_kernel && &each != &kernel_ && suggests_reference(each.name) &&
             std::ranges::all_of(each.formals, is_argument);
    });
    if (other == functions.end()) return;

    Guesses::Launch& launch = guesses_.reference.emplace(Guesses::Launch{instance_of(*other)});
    for (const Variable& formal : other->formals) launch.arguments.push_back(formal.name);
    const Grid own = guess_grid(follow_indices(*reading_.unit, *other), integers_, {});
    for (size_t axis = 0; axis < own.axes.size(); ++axis) {
      const Polynomial items = own.axes[axis].items();
      const auto is_size = [&](const std::string& name) {
        return std::ranges::count(guesses_.sizes, name, &Guesses::Size::name) > 0;
      };
      if (own.axes[axis].is_guarded && std::ranges::all_of(items.symbols(), is_size)) {
        launch.global.push_back(items);
      } else if (own.axes.size() == grid_.axes.size()) {
        launch.global.push_back(grid_.axes[axis].extent);
      } else {
        launch.global.push_back(axis == 0 ? grid_.volume_of(&Grid::Axis::extent) : 1);
      }
    }
  }

  const Reading& reading_;
  const Function& kernel_;
  Effort& effort_;
  std::vector<Knob> knobs_;
  std::vector<std::string> integers_;  // the symbols of the integer arguments
  Indexing indexing_;
  Grid grid_;
  std::map<std::string, Polynomial> fixed_;  // the values of those that are no sizes
  Guesses guesses_;
};

}  // namespace

std::map<std::string, int64_t> Guesses::values() const {
  std::map<std::string, int64_t> all;
  for (const Size& size : sizes) all[size.name] = size.value;
  for (const Parameter& parameter : parameters)
    all[parameter.name] = parse_number<int64_t>(parameter.values.at(0)).value_or(1);
  return all;
}

void Guesses::scale_to(double items) {
  constexpr double kElementsOfAnItem = 4.5;  // a vector of four, and a halo
  constexpr double kRoundsOfAnItem = 32;
  Polynomial launched = 1;
  for (const Polynomial& axis : launch.global) launched = launched * axis;

  for (auto side = static_cast<int64_t>(items); side >= kSmallSize; side /= 2) {
    for (Size& size : sizes) {
      const auto argument = std::ranges::find(arguments, size.name, &Argument::name);
      const bool is_short = argument != arguments.end() && argument->type.bytes() < sizeof(int32_t);
      const auto longest =
          is_short ? static_cast<int64_t>(traits_of(argument->type.element.value()).highest + 1) / 2 : side;
      if (size.is_large) size.value = std::min(side, longest);
    }
    // What does not grow with the large sizes, such as a table of a fixed length, cannot be helped.
    const std::map<std::string, int64_t> now = values();
    const auto is_within = [&](const Polynomial& amount, double limit) {
      const auto grows = [&](const Size& size) { return size.is_large && amount.has(size.name); };
      return amount.value_at(now) <= limit || std::ranges::none_of(sizes, grows);
    };
    const auto fits = [&](const Argument& each) { return is_within(each.count, items * kElementsOfAnItem); };
    const auto is_quick = [&](const Polynomial& each) { return is_within(each, items * kRoundsOfAnItem); };
    if (is_within(launched, items) && std::ranges::all_of(arguments, fits) &&
        std::ranges::all_of(work, is_quick))
      return;
  }
}

Guesses guess_problem(const Reading& reading, Dialect dialect, Effort& effort) {
  constexpr size_t kMaxFormals = 256;
  if (reading.kernel->formals.size() + reading.kernel->template_parameters.size() > kMaxFormals)
    effort.give_up();
  return ProblemGuesser(reading, dialect, effort).guess();
}

}  // namespace tunefarm::starter
