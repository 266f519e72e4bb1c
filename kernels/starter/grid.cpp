#include "kernels/starter/grid.h"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/starter/names.h"

namespace tunefarm::starter {
namespace {

// A constant below this is taken for a detail, such as a pixel's channels, and not for the extent of an axis.
constexpr double kShortestExtent = 64;
constexpr double kLongestSide = 1024;
// A longer step from one work-group to the next is likely to be several elements for each item.
constexpr double kLongestAssumedSide = 256;

bool is_positive_term(const Polynomial& value) {
  return value.is_one_term() && value.terms().begin()->second > 0;
}

// Returns the product of those symbols of a term that pass the test, without its constant.
Polynomial symbols_of(const Polynomial& term, const std::function<bool(const std::string&)>& test) {
  Polynomial::Powers powers = term.terms().begin()->first;
  std::erase_if(powers, [&](const auto& entry) { return !test(entry.first); });
  return {powers, 1};
}

class GridGuesser {
 public:
  GridGuesser(const Indexing& indexing, const std::vector<std::string>& arguments,
              const std::vector<Knob>& knobs)
      : indexing_(indexing), arguments_(arguments), knobs_(knobs), dimensions_(indexing.dimensions()) {}

  Grid guess() {
    grid_.axes.resize(dimensions_);
    for (size_t axis = 0; axis < dimensions_; ++axis) grid_.axes[axis].side = side_along(axis);
    for (size_t axis = 0; axis < dimensions_; ++axis) take_guard(axis);
    for (size_t axis = 0; axis < dimensions_; ++axis) {
      if (!grid_.axes[axis].is_guarded) span_unguarded(axis);
    }
    return std::move(grid_);
  }

 private:
  [[nodiscard]] bool is_argument(const std::string& symbol) const {
    return std::ranges::count(arguments_, symbol) > 0;
  }
  [[nodiscard]] bool is_knob(const std::string& symbol) const {
    return std::ranges::count(knobs_, symbol, &Knob::name) > 0;
  }
  [[nodiscard]] bool is_tuning_knob(const std::string& symbol) const {
    return is_knob(symbol) && suggests_tuning(symbol);
  }
  [[nodiscard]] bool is_size(const std::string& symbol) const {
    return is_argument(symbol) || (is_knob(symbol) && !suggests_tuning(symbol));
  }
  [[nodiscard]] bool has_only_knobs(const Polynomial& value) const {
    return std::ranges::all_of(value.symbols(), [&](const std::string& symbol) { return is_knob(symbol); });
  }
  [[nodiscard]] bool has_only_known_names(const Polynomial& value) const {
    return std::ranges::all_of(value.symbols(), [&](const std::string& symbol) {
      return is_knob(symbol) || is_argument(symbol) || std::ranges::count(grid_.new_knobs, symbol) > 0;
    });
  }
  [[nodiscard]] bool is_an_extent(const std::string& symbol) const {
    return std::ranges::any_of(grid_.axes, [&](const Grid::Axis& each) { return each.extent.has(symbol); });
  }

  // Returns an index that depends on the work-group's place along the axis; one that is written, if there is
  // one.
  [[nodiscard]] std::optional<Polynomial> index_along(size_t axis) const {
    std::optional<Polynomial> found;
    for (const Indexing::Reach& reach : indexing_.reaches) {
      if (!reach.index || !is_positive_term(reach.index->factor_of(group_id(axis)))) continue;
      if (reach.writes) return reach.index;
      if (!found) found = reach.index;
    }
    return found;
  }

  // Returns T where a value has the form `group * T + item` along the axis.
  [[nodiscard]] std::optional<Polynomial> items_in_a_step(const Polynomial& value, size_t axis) const {
    const Polynomial of_group = value.factor_of(group_id(axis));
    const Polynomial of_item = value.factor_of(local_id(axis));
    if (!is_positive_term(of_group) || !is_positive_term(of_item)) return std::nullopt;
    const Polynomial ratio = of_group * of_item.inverse();
    const bool has_size =
        std::ranges::any_of(ratio.symbols(), [&](const std::string& each) { return is_argument(each); });
    return has_size || !is_positive_term(ratio) || is_running(ratio) ? std::nullopt : std::optional(ratio);
  }

  // Returns the side that the kernel assumes where it multiplies the group's id by something other than the
  // local size.
  [[nodiscard]] std::optional<Polynomial> assumed_side(size_t axis) const {
    std::vector<Polynomial> values;
    for (const Indexing::Guard& guard : indexing_.guards) values.push_back(guard.value);
    if (const std::optional<Polynomial> index = index_along(axis)) values.push_back(*index);
    for (const Polynomial& value : values) {
      std::optional<Polynomial> step = items_in_a_step(value, axis);
      if (!step || !has_only_knobs(*step)) continue;
      const std::set<std::string> names = step->symbols();
      const auto named = std::ranges::find_if(names, suggests_work_group);
      if (named != names.end()) return Polynomial::of(*named);
      if (names.size() == 1 && suggests_tile(*names.begin())) return Polynomial::of(*names.begin());
      if (names.empty() && step->value_at({}) <= kLongestAssumedSide) return step;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Polynomial> named_side(size_t axis) const {
    const Polynomial of_item = index_along(axis).value_or(0).factor_of(local_id(axis));
    for (const Knob& knob : knobs_) {
      // One that multiplies the local id is the work of an item.
      if (knob.kind == Knob::Kind::kNumber && knob.is_of_kernel && suggests_work_group(knob.name) &&
          axis_suggested_by(knob.name) == axis && !of_item.has(knob.name))
        return Polynomial::of(knob.name);
    }
    return std::nullopt;
  }

  [[nodiscard]] bool can_be_side(const std::optional<Polynomial>& side) const {
    return side && is_positive_term(*side) && has_only_knobs(*side) && side->value_at({}) <= kLongestSide;
  }

  Polynomial side_along(size_t axis) {
    const Indexing::Axis& use = indexing_.axes[axis];
    if (can_be_side(use.required)) return *use.required;
    if (!use.uses_local_id) return 1;
    for (const std::optional<Polynomial>& side : {assumed_side(axis), named_side(axis), use.local_array,
                                                  dimensions_ == 1 ? indexing_.max_group : std::nullopt}) {
      if (can_be_side(side)) return *side;
    }
    return Polynomial::of(grid_.new_knobs.emplace_back(
        unused_name(dimensions_ == 1 ? "GROUP" : fmt::format("GROUP_{}", "XYZ"[axis]))));
  }

  [[nodiscard]] std::string unused_name(std::string name) const {
    while (is_argument(name) || is_knob(name)) name += '_';
    return name;
  }

  // Returns the term of a guard's bound that can be an extent, such as the `width` of `width - 2 * radius`.
  [[nodiscard]] std::optional<Polynomial> extent_in(const Polynomial& bound) const {
    std::optional<Polynomial> best;
    for (const auto& [powers, factor] : bound.terms()) {
      const Polynomial term(powers, factor);
      const std::set<std::string> names = term.symbols();
      const bool is_long =
          names.empty() ? factor >= kShortestExtent : std::ranges::any_of(powers, [&](const auto& entry) {
            const std::string& name = entry.first;
            return entry.second > 0 && is_size(name) && !suggests_offset(name) &&
                   (!suggests_small_size(name) || bound.is_one_term());
          });
      if (factor > 0 && is_long && has_only_known_names(term) &&
          (!best || names.size() > best->symbols().size()))
        best = term;
    }
    return best;
  }

  // Returns the tile with the side in place, or nothing if it depends on more of the launch than that.
  [[nodiscard]] std::optional<Polynomial> as_tile(const Polynomial& step, size_t axis) const {
    const Polynomial tile = step.with(local_size(axis), grid_.axes[axis].side);

    return has_only_known_names(tile) && is_positive_term(tile) ? std::optional(tile) : std::nullopt;
  }

  // Takes the extent and the tile from a guard on this axis alone, if there is one. A bound whose name
  // suggests a margin, as in `x < radius`, counts only if no other does.
  void take_guard(size_t axis) {
    Grid::Axis& found = grid_.axes[axis];
    for (const Indexing::Guard& guard : indexing_.guards) {
      size_t axes_in_it = 0;
      for (size_t each = 0; each < kAxes; ++each) axes_in_it += guard.value.has(group_id(each)) ? 1 : 0;
      const std::optional<Polynomial> tile = as_tile(guard.value.factor_of(group_id(axis)), axis);
      const std::optional<Polynomial> extent = extent_in(guard.bound);
      if (axes_in_it != 1 || !tile || !extent || !is_positive_term(*extent * tile->inverse())) continue;
      found = {*extent, found.side, *tile, true};
      if (std::ranges::none_of(extent->symbols(), suggests_small_size)) return;
    }
  }

  // Returns the length of the rows in an index such as `y * width + x`, where `unit` is the factor of x.
  [[nodiscard]] std::optional<Polynomial> row_length_in(const Polynomial& index, const Polynomial& unit,
                                                        size_t axis) const {
    const auto is_no_knob_of_tuning = [&](const std::string& name) {
      return !is_tuning_knob(name) && !is_of_launch(name);
    };
    std::optional<Polynomial> shortest;
    for (const std::string& symbol : index.symbols()) {
      const Polynomial factor = index.factor_of(symbol);
      if (!is_running(symbol) || symbol == group_id(axis) || !is_positive_term(factor) || is_running(factor))
        continue;
      const Polynomial ratio = factor * unit.inverse();
      if (!is_positive_term(ratio)) continue;
      const Polynomial sizes = symbols_of(ratio, is_no_knob_of_tuning);
      const std::set<std::string> names = sizes.symbols();
      if (names.size() == 1 && sizes == Polynomial::of(*names.begin()) && is_size(*names.begin()))
        return sizes;
      const double constant = ratio.value_at({});
      if (names.empty() && constant >= kShortestExtent && (!shortest || constant < shortest->value_at({})))
        shortest = constant;
    }
    return shortest;
  }

  [[nodiscard]] bool is_in_an_index_or_loop(const std::string& symbol) const {
    return std::ranges::any_of(indexing_.reaches,
                               [&](const auto& each) { return each.index && each.index->has(symbol); }) ||
           std::ranges::any_of(indexing_.highest, [&](const auto& each) { return each.second.has(symbol); });
  }

  // Returns an argument whose name suits the axis, or a large size that has no other use, or else a new size.
  Polynomial extent_by_name(size_t axis) {
    for (const std::string& name : arguments_) {
      if (dimensions_ > 1 && !is_an_extent(name) && suggests_extent_along(name, axis))
        return Polynomial::of(name);
    }
    for (const std::string& name : arguments_) {
      const bool is_free = !is_an_extent(name) && !is_in_an_index_or_loop(name);
      if (is_free && suggests_large_size(name) && !suggests_small_size(name)) return Polynomial::of(name);
    }
    constexpr std::array kNames{"width", "height", "depth"};
    return Polynomial::of(
        grid_.new_sizes.emplace_back(unused_name(dimensions_ == 1 ? "n" : kNames.at(axis))));
  }

  // Guesses an axis that no guard bounds. The knobs by which it steps are taken for the work of an item.
  void span_unguarded(size_t axis) {
    Grid::Axis& found = grid_.axes[axis];
    found.tile = found.side;
    if (!indexing_.axes[axis].uses_group_id) {
      found.extent = found.side;  // One work-group does it all.
      return;
    }

    std::optional<Polynomial> extent;
    if (const std::optional<Polynomial> index = index_along(axis)) {
      const std::optional<Polynomial> step = items_in_a_step(*index, axis);
      const Polynomial unit = index->factor_of(step ? local_id(axis) : group_id(axis));
      const Polynomial share =
          symbols_of(unit, [&](const std::string& name) { return is_tuning_knob(name); });
      found.tile = as_tile(step.value_or(1) * share, axis).value_or(found.side);
      extent = row_length_in(*index, unit, axis);
    }
    found.extent = extent ? *extent : extent_by_name(axis);
  }

  const Indexing& indexing_;
  const std::vector<std::string>& arguments_;
  const std::vector<Knob>& knobs_;
  size_t dimensions_;
  Grid grid_;
};

}  // namespace

Polynomial Grid::volume_of(Polynomial Axis::*part) const {
  Polynomial volume = 1;
  for (const Axis& axis : axes) volume = volume * axis.*part;
  return volume;
}

std::optional<Polynomial> Grid::highest(Polynomial index, const Indexing& indexing, Effort& effort) const {
  constexpr int kMaxReplacements = 40;
  constexpr size_t kStepsOfATerm = 100;
  std::map<std::string, Polynomial> of_launch;
  for (size_t axis = 0; axis < kAxes; ++axis) {
    const bool is_used = axis < axes.size();
    of_launch[local_size(axis)] = is_used ? axes[axis].side : 1;
    of_launch[group_count(axis)] = is_used ? axes[axis].groups() : 1;
    of_launch[local_id(axis)] = of_launch[local_size(axis)] - 1;
    of_launch[group_id(axis)] = of_launch[group_count(axis)] - 1;
  }

  // A counter's range may depend on the ids. The names of counters sort before theirs, and so go first.
  for (int replaced = 0; replaced < kMaxReplacements && index.is_handy(); ++replaced) {
    effort.spend(kStepsOfATerm * (1 + index.terms().size()));
    const std::set<std::string> symbols = index.symbols();
    auto next = std::ranges::find_if(symbols, [](const std::string& each) { return is_running(each); });
    if (next == symbols.end()) next = std::ranges::find_if(symbols, is_of_launch);
    if (next == symbols.end()) return index;
    const auto& known = of_launch.contains(*next) ? of_launch : indexing.highest;
    if (!known.contains(*next)) return std::nullopt;

    // What a running symbol takes away is least where that is 0.
    const bool starts_at_zero = is_running(*next);
    const Polynomial rising = index.where([&](const Polynomial::Powers& powers, double factor) {
      return factor > 0 || !starts_at_zero || !powers.contains(*next);
    });
    index = rising.with(*next, known.at(*next));
  }
  return std::nullopt;
}

Grid guess_grid(const Indexing& indexing, const std::vector<std::string>& arguments,
                const std::vector<Knob>& knobs) {
  return GridGuesser(indexing, arguments, knobs).guess();
}

}  // namespace tunefarm::starter
