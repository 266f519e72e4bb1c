#include "layout/chips/chips.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace tunefarm::layout {
namespace {

using hlo::Role;
using Kind = hlo::Work::Kind;

}  // namespace

double figure_of(const Descriptor& device, const std::string& name, double minimum) {
  constexpr double kMaxFigure = 1e10;
  const auto found = device.figures.find(name);
  if (found == device.figures.end() || !(found->second >= minimum && found->second <= kMaxFigure))
    throw InputError(
        fmt::format("{} needs a {} of {} or more to tune layouts", device.label(), name, minimum));
  return found->second;
}

std::vector<Placement> placements_in(const std::vector<hlo::Order>& orders) {
  std::vector<Placement> placements;
  placements.reserve(orders.size());
  for (const hlo::Order& order : orders) placements.push_back({order});
  return placements;
}

bool is_free(const hlo::Work& work) {
  return work.kind == Kind::kNone || work.result.elements() == 0 ||
         (work.kind == Kind::kBroadcast && !work.inputs.empty() && work.inputs[0].array.rank() == 0);
}

bool is_slow_function(const std::string& opcode) {
  constexpr std::string_view kSlow =
      " acos acosh asin asinh atan2 atanh cbrt cosh cosine divide erf exponential exponential-minus-one log "
      "log-plus-one logistic power remainder rsqrt sine sinh sqrt tan tanh ";
  return kSlow.find(" " + opcode + " ") != std::string_view::npos;
}

const hlo::Array& driving_array(const hlo::Work& work) {
  if (work.kind == Kind::kReduce) return work.inputs[0].array;
  if (work.kind == Kind::kUpdateSlice) return work.inputs[1].array;
  return work.kind == Kind::kScatter ? work.inputs.back().array : work.result;
}

const Placement& driving_placement(const hlo::Work& work, const Setting& setting) {
  return work.kind == Kind::kReduce || work.kind == Kind::kScatter ? *setting.readings[0] : setting.result;
}

int64_t slice_elements(const hlo::Work& work) {
  return std::reduce(work.lookup.sizes.begin(), work.lookup.sizes.end(), int64_t{1}, std::multiplies());
}

std::vector<int64_t> minor_to_major_sizes(const hlo::Array& array, const hlo::Order& order) {
  std::vector<int64_t> sizes;
  sizes.reserve(order.size());
  for (const size_t dimension : order) sizes.push_back(array.sizes[dimension]);
  return sizes;
}

std::vector<int64_t> product_tile(const hlo::Work& work, const hlo::Order& order, int64_t rows,
                                  int64_t columns) {
  std::vector<int64_t> tile;
  int64_t batches = 1;
  for (const size_t dimension : order) {
    const Role role = work.roles[dimension];
    int64_t& room = role == Role::kColumn ? columns : role == Role::kBatch ? batches : rows;
    tile.push_back(std::max<int64_t>(std::min(room, work.result.sizes[dimension]), 1));
    room /= tile.back();
  }
  return tile;
}

}  // namespace tunefarm::layout
