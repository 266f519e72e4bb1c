#include "layout/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "problem/hlo/rewrite.h"

namespace tunefarm::layout {
namespace {

std::string name_of(const Placement& placement) {
  if (!placement.spread) return hlo::to_text(placement.order);
  return fmt::format("{} tiles, grain {}", placement.spread->tiles, placement.spread->grain);
}

}  // namespace

Model::Model(const Problem& problem, const Descriptor& device)
    : Model(std::get<ModuleSpec>(problem.kind).graph,
            chip_for(device, problem.overrides.method, *std::get<ModuleSpec>(problem.kind).graph)) {}

Model::Model(std::shared_ptr<const hlo::Graph> graph, std::shared_ptr<const Chip> chip)
    : graph_(std::move(graph)), chip_(std::move(chip)) {
  for (const hlo::Tensor& tensor : graph_->tensors) {
    Options<Placement>& options =
        placements_[fmt::format("{}{} {} {}", tensor.array.text(), hlo::to_text(tensor.given),
                                tensor.is_fixed, static_cast<int>(tensor.use))];
    if (options.all.empty()) {
      options.all = chip_->placements(tensor);
      for (const Placement& placement : options.all) options.names.emplace_back(name_of(placement));
    }
    tensors_.push_back(add_parameter(tensor.name, options));
  }

  for (const hlo::Operation& operation : graph_->operations) {
    Options<Knob>& options = knobs_[operation.work.signature()];
    if (options.all.empty()) {
      options.all = chip_->knobs(operation.work);
      for (const Knob& knob : options.all) options.names.emplace_back(knob.name);
    }
    operations_.push_back(add_parameter(operation.name + (visible() == 0 ? ":vertex" : ":tile"), options));
  }
}

Model Model::holding(const std::vector<size_t>& tensors) const {
  auto graph = std::make_shared<hlo::Graph>(*graph_);
  for (const size_t tensor : tensors) graph->tensors[tensor].is_fixed = true;
  return {std::move(graph), chip_};
}

template <class Option>
Model::Parameter<Option> Model::add_parameter(const std::string& name, const Options<Option>& options) {
  if (options.all.size() == 1) return {&options};
  axes_.push_back({name, options.names});
  return {&options, axes_.size() - 1};
}

std::optional<Point> Model::point_of(const Config& config) const {
  return config.size() == axes_.size() ? locate(axes_, config) : std::nullopt;
}

Setting Model::setting_at(size_t operation, const Point& point) const {
  const hlo::Operation& each = graph_->operations[operation];
  Setting setting{tensors_[each.result].at(point), {}, operations_[operation].at(point)};
  for (size_t side = 0; side < each.readings.size(); ++side)
    setting.readings.at(side) = &tensors_[each.readings[side]].at(point);
  return setting;
}

std::pair<size_t, double> Model::best_knob(size_t operation, const Setting& placed) const {
  constexpr double kMisfitSeconds = 1e6;
  const std::vector<Knob>& knobs = operations_[operation].options->all;
  std::pair<size_t, double> best{0, INFINITY};
  for (size_t index = 0; index < knobs.size(); ++index) {
    const Cost cost =
        chip_->cost(graph_->operations[operation].work, {placed.result, placed.readings, knobs[index]});
    const double seconds = cost.seconds + (cost.misfit != nullptr ? kMisfitSeconds : 0);
    if (seconds < best.second) best = {index, seconds};
  }
  return best;
}

Point Model::point_for(const Choices& choices) const {
  Point point(axes_.size());
  for (size_t tensor = 0; tensor < choices.size(); ++tensor) {
    if (tensors_[tensor].axis != hlo::kNowhere) point[tensors_[tensor].axis] = choices[tensor];
  }
  for (size_t operation = 0; operation < operations_.size(); ++operation) {
    if (const size_t axis = operations_[operation].axis; axis != hlo::kNowhere)
      point[axis] = static_cast<uint16_t>(best_knob(operation, setting_at(operation, point)).first);
  }
  return point;
}

double Model::link_seconds(const hlo::Link& link, const Placement& from, const Placement& to) const {
  // A copy instruction that moves nothing still gets a token cost, so that the search avoids it if it can.
  constexpr double kTokenSeconds = 1e-9;
  const bool reshapes = link.relation == hlo::Relation::kReshapes;
  const hlo::Array& to_array = reshapes ? graph_->tensors[link.to].array : link.array;
  const Placement needed{hlo::order_needed(link, from.order, to.order, visible()), to.spread};
  const double minimum = hlo::is_copied(link) && needed.order != from.order ? kTokenSeconds : 0;
  if (graph_->tensors[link.from].is_splat || link.array.elements() <= 1) return minimum;
  if (!reshapes && needed.order == from.order && to.spread == from.spread) return 0;
  const bool is_same_sequence = hlo::is_same_sequence(link.array, from.order, to_array, needed.order);
  return std::max(minimum, chip_->move_seconds(
                               {link.array, from, to_array, needed, is_same_sequence, link.is_in_memory}));
}

Estimate Model::estimate(const Point& point) const {
  constexpr double kProgramSeconds = 1e-6;
  Estimate estimate{.seconds = kProgramSeconds};
  double stored = 0;
  double own = 0;
  for (size_t index = 0; index < operations_.size(); ++index) {
    const hlo::Operation& operation = graph_->operations[index];
    Estimate::Row& row = estimate.rows.emplace_back(Estimate::Row{&operation});

    // Cost the operation itself, and the padding of its result.
    if (operation.result != hlo::kNowhere) {
      const Setting setting = setting_at(index, point);
      const hlo::Array& result = operation.work.result;
      row.placement = name_of(setting.result);
      row.knob = setting.knob.name;
      row.cost = chip_->cost(operation.work, setting);
      if (result.elements() > 1 && operation.work.writes_memory &&
          !graph_->tensors[operation.result].is_splat) {
        row.padding = chip_->stored_bytes(result, setting.result) / result.bytes();
        stored += row.padding * result.bytes();
        own += result.bytes();
      }
    }

    // Add the copies that bring its operands into the placements that it needs.
    for (const hlo::Link& link : operation.links) {
      const double seconds = link_seconds(link, tensors_[link.from].at(point), tensors_[link.to].at(point));
      row.copies += seconds > 0 ? 1 : 0;
      row.copy_seconds += operation.repeats * seconds;
    }

    row.cost.seconds *= operation.repeats;
    if (row.copy_seconds > row.cost.seconds) row.cost.bound = "copies";
    row.cost.seconds += row.copy_seconds;
    estimate.seconds += row.cost.seconds;
    estimate.copy_seconds += row.copy_seconds;
    estimate.copies += row.copies;
  }
  if (own > 0) estimate.padding = stored / own;
  return estimate;
}

std::vector<hlo::Order> Model::orders(const Point& point) const {
  std::vector<hlo::Order> all;
  all.reserve(tensors_.size());
  for (const Parameter<Placement>& tensor : tensors_) all.push_back(tensor.at(point).order);
  return all;
}

Walk Model::walk(size_t operation, const Point& point) const {
  return chip_->walk(graph_->operations[operation].work, setting_at(operation, point));
}

std::string Model::rewritten(const Point& point) const {
  return hlo::rewritten(*graph_, orders(point), visible());
}

}  // namespace tunefarm::layout
