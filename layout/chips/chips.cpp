#include "layout/chips/chips.h"

#include <fmt/core.h>

#include <numeric>

#include "common/text.h"

namespace tunefarm::layout {
namespace {

using hlo::Role;
using Kind = hlo::Work::Kind;

const std::map<std::string, Descriptor>& chips() {
  const auto chip = [](const char* vendor, const char* generation, const char* model, Figures figures) {
    Descriptor device{vendor, "accelerator", generation,
                      model,  kSimBackend,   fmt::format("model {}", kSimulationVersion)};
    device.figures = std::move(figures);
    return device;
  };
  static const std::map<std::string, Descriptor> all{{"tpu-v4", chip("google", "tpu-v4", "TPU v4",
                                                                     {{"cores", 2},
                                                                      {"matrix_units", 4},
                                                                      {"clock_mhz", 1050},
                                                                      {"int8_rate", 1},
                                                                      {"scratchpad_mib", 16},
                                                                      {"memory_mib", 32 << 10},
                                                                      {"memory_gbps", 1230}})},
                                                     {"tpu-v5e", chip("google", "tpu-v5e", "TPU v5e",
                                                                      {{"cores", 1},
                                                                       {"matrix_units", 4},
                                                                       {"clock_mhz", 1500},
                                                                       {"int8_rate", 2},
                                                                       {"scratchpad_mib", 128},
                                                                       {"memory_mib", 16 << 10},
                                                                       {"memory_gbps", 820}})},
                                                     {"ipu-mk2", chip("graphcore", "mk2", "IPU Mk2 GC200",
                                                                      {{"tiles", 1472},
                                                                       {"tile_kib", 624},
                                                                       {"clock_mhz", 1330},
                                                                       {"exchange_gbps", 8000},
                                                                       {"half_macs", 64}})}};
  return all;
}

}  // namespace

std::vector<std::string> built_in_chips() {
  std::vector<std::string> names;
  for (const auto& entry : chips()) names.push_back(entry.first);
  return names;
}

std::optional<Descriptor> find_chip(const std::string& name) {
  const auto found = chips().find(lower_case(name));
  return found != chips().end() ? std::optional(found->second) : std::nullopt;
}

bool is_tpu(const Descriptor& device) { return device.figures.contains("matrix_units"); }

std::unique_ptr<Chip> chip_for(const Descriptor& device, const Method& method, const hlo::Graph& graph) {
  if (!device.runs(hlo::kBackend))
    throw InputError(Place{graph.module.file}, device.why_not_for(hlo::kBackend));
  if (is_tpu(device)) return make_tpu(device);
  if (device.figures.contains("tiles")) return make_ipu(device, graph.resident_bytes);
  return make_tensor_cores(device, method.allows_fp16_accumulation);
}

double figure_of(const Descriptor& device, const std::string& name, double least) {
  constexpr double kMost = 1e10;
  const auto found = device.figures.find(name);
  if (found == device.figures.end() || !(found->second >= least && found->second <= kMost))
    throw InputError(fmt::format("{} needs a {} of {} or more to tune layouts", device.label(), name, least));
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
