// The cost model of a Graphcore IPU. Execution is bulk-synchronous: tiles compute on their own memory, and
// exchange data between compute phases. The fullest tile sets the time.
#include <algorithm>
#include <bit>
#include <cmath>

#include "layout/chips/chips.h"
#include "layout/chips/ipu_cycles.h"

namespace tunefarm::layout {
namespace {

class Ipu final : public Chip {
 public:
  Ipu(const Descriptor& device, double resident_bytes)
      : tiles_(static_cast<int64_t>(figure_of(device, "tiles", 1))),
        tile_bytes_(1024 * figure_of(device, "tile_kib")),
        hertz_(1e6 * figure_of(device, "clock_mhz")),
        exchange_bytes_(1e9 * figure_of(device, "exchange_gbps") / hertz_ / static_cast<double>(tiles_)),
        half_macs_(figure_of(device, "half_macs")),
        resident_bytes_(resident_bytes) {}

  [[nodiscard]] size_t visible() const override { return 0; }

  // Varies the spread and the grain, but not the order. Placements that give a tile the same share count as
  // one, except that a reading's grain matters too, because it cuts a table's slices.
  [[nodiscard]] std::vector<Placement> placements(const hlo::Tensor& tensor) const override {
    std::vector<Placement> all;
    const bool is_table = tensor.use == hlo::Tensor::Use::kReading;
    for (int64_t spread = tiles_; spread > 0;
         spread = spread > 4 ? std::max<int64_t>(spread / 4, 4) : spread / 4) {
      for (const int64_t grain : {4, 1, 64}) {
        const Placement placement{tensor.given, Placement::Spread{spread, grain}};
        const auto is_same = [&](const Placement& other) {
          return share_of(tensor.array, other) == share_of(tensor.array, placement) &&
                 (!is_table || other.spread.value().grain == grain);
        };
        if (all.empty() ||
            (!tensor.is_fixed && tensor.array.elements() > 1 && std::ranges::none_of(all, is_same)))
          all.push_back(placement);
      }
    }
    return all;
  }

  // A knob's first three numbers are flags: a 2D vertex, in place, and sorted offsets.
  [[nodiscard]] std::vector<Knob> knobs(const hlo::Work& work) const override {
    if (is_free(work)) return {{}};
    if (work.kind == Kind::kGather || work.kind == Kind::kScatter)
      return {{"unsorted"}, {"sorted", {0, 0, 1}}};
    if (work.kind != Kind::kElementwise) return {{}};
    const bool has_2d = work.opcode == "convert" || (work.inputs.size() > 1 && !has_scalar(work));
    std::vector<Knob> all{{"1D"}};
    if (has_2d) all.push_back({"2D", {1}});
    if (work.may_overwrite) all.push_back({"1D in place", {0, 1}});
    if (work.may_overwrite && has_2d) all.push_back({"2D in place", {1, 1}});
    return all;
  }

  [[nodiscard]] Cost cost(const hlo::Work& work, const Setting& setting) const override {
    const Phases phases = is_free(work) ? Phases() : phases_of(work, setting);
    const double exchange = phases.exchanged > 0 ? kSyncCycles + phases.exchanged / exchange_bytes_ : 0;
    Cost cost{(phases.cycles + exchange) / hertz_, exchange > phases.cycles ? "the exchange" : "the workers"};
    if (bytes_on_a_tile(work, setting) + phases.scratch > tile_bytes_) cost.misfit = "a tile's memory";
    if (work.kind == Kind::kContraction && !is_free(work)) {
      const auto& [batches, rows, columns, depth, is_precise] = work.product;
      cost.matrix_use = batches * rows * columns * depth /
                        (macs_of(work) * static_cast<double>(tiles_) * hertz_ * cost.seconds);
    }
    return cost;
  }

  [[nodiscard]] double move_seconds(const Move& move) const override {
    const auto from = static_cast<double>(share_of(move.from_array, move.from));
    const auto to = static_cast<double>(share_of(move.to_array, move.to));
    if (move.is_same_sequence && from == to) return 0;
    // Elements that are reordered travel as at least one 32-bit word each.
    const double bytes = std::max(move.from_array.element_bytes(), move.is_same_sequence ? 0 : 4.0);
    return (kSyncCycles + std::max(from, to) * bytes / exchange_bytes_ + (move.is_same_sequence ? 0 : to)) /
           hertz_;
  }

  [[nodiscard]] double stored_bytes(const hlo::Array& array, const Placement& placement) const override {
    return share_bytes(array, placement) * tiles_of(array, placement);
  }

  [[nodiscard]] Walk walk(const hlo::Work& work, const Setting& setting) const override {
    const hlo::Array& array = driving_array(work);
    return {{array.elements()}, {share_of(array, driving_placement(work, setting))}};
  }

 private:
  using Kind = hlo::Work::Kind;

  // These figures are assumed, because they are not published.
  static constexpr double kSyncCycles = 100;
  static constexpr double kSortCycles = 8;  // for each offset, in each round
  static constexpr double kMatrixSide = 16;

  // The demands of an operation on the fullest tile.
  struct Phases {
    double cycles = 0;     // of computation
    double exchanged = 0;  // bytes sent through the exchange
    double scratch = 0;    // bytes of temporary memory
  };

  // Returns the number of the array's elements on the fullest tile.
  static int64_t share_of(const hlo::Array& array, const Placement& placement) {
    const int64_t share = rounded_up(pieces_of(array.elements(), placement.spread.value().tiles),
                                     placement.spread.value().grain);
    return std::max<int64_t>(std::min(share, array.elements()), 1);
  }
  static double share_bytes(const hlo::Array& array, const Placement& placement) {
    return static_cast<double>(share_of(array, placement)) * array.element_bytes();
  }
  // Returns the number of tiles that hold a part of the array.
  static double tiles_of(const hlo::Array& array, const Placement& placement) {
    return static_cast<double>(pieces_of(array.elements(), share_of(array, placement)));
  }
  static bool has_scalar(const hlo::Work& work) {
    return std::ranges::any_of(work.inputs, &hlo::Work::Input::is_splat);
  }

  static ipu::Type type_of(const hlo::Array& array) {
    if (array.type[0] != 'f' && array.type[0] != 'b' && array.type[0] != 'c') return ipu::Type::kInt;
    return array.bits <= 16 ? ipu::Type::kHalf : ipu::Type::kFloat;
  }

  // Returns the opcode whose cycle estimate to use. An operation that has none borrows that of the most
  // similar one.
  static std::string_view paced_like(const hlo::Work& work) {
    const std::string& opcode = work.opcode;
    if (opcode == "minimum" || opcode == "clamp") return "maximum";
    if (opcode == "rsqrt" || opcode == "sqrt") return "sqrt";
    if (opcode == "tanh" || opcode == "maximum" || opcode == "compare") return opcode;
    if (work.inputs.size() > 1) return is_slow_function(opcode) ? "divide" : "add";
    return is_slow_function(opcode) ? std::string_view("exponential") : opcode;
  }

  // Returns a tile's multiply-accumulates per cycle for the operands' type.
  [[nodiscard]] double macs_of(const hlo::Work& work) const {
    return work.inputs[0].array.bits <= 16 ? half_macs_ : half_macs_ / 4;
  }

  // Returns the bytes that the fullest tile holds: its part of the operands and the result, plus an even
  // share of the module's other parameters and constants.
  [[nodiscard]] double bytes_on_a_tile(const hlo::Work& work, const Setting& setting) const {
    const bool overwrites =
        setting.knob.numbers[1] != 0 || work.kind == Kind::kScatter || work.kind == Kind::kUpdateSlice;
    double own = overwrites || (is_free(work) && work.kind != Kind::kNone)
                     ? 0
                     : share_bytes(work.result, setting.result);
    if (is_free(work)) return own;

    double others = resident_bytes_;
    for (const hlo::Work::Input& input : work.inputs) {
      if (input.is_splat) continue;
      const size_t side = work.kind == Kind::kContraction && &input != work.inputs.data() ? 1 : 0;
      own += input.relation == hlo::Relation::kIsRead ? share_bytes(input.array, *setting.readings.at(side))
             : input.relation == hlo::Relation::kFollows ? share_bytes(input.array, setting.result)
                                                         : input.array.bytes() / static_cast<double>(tiles_);
      others -= input.array.bytes();
    }
    return own + std::max(others, 0.0) / static_cast<double>(tiles_);
  }

  static int64_t elementwise_cycles(const hlo::Work& work, const Setting& setting) {
    const int64_t share = share_of(work.result, setting.result);
    const hlo::Array& operand = work.inputs[work.opcode == "convert" ? 0 : work.inputs.size() - 1].array;
    const ipu::Vertex vertex{paced_like(work), type_of(operand), setting.knob.numbers[1] != 0,
                             share == work.result.elements() || share * operand.bits % 64 == 0};
    const auto operations = std::max<int64_t>(std::ssize(work.inputs) - 1, 1);
    if (setting.knob.numbers[0] != 0) {
      const int64_t length =
          setting.result.order.empty() ? 1 : std::min(share, work.result.sizes[setting.result.order[0]]);
      const std::array rows{ipu::Rows{pieces_of(pieces_of(share, length), ipu::kWorkers), length}};
      return ipu::kWorkers * (work.opcode == "convert" ? ipu::cast_2d(vertex.type, type_of(work.result), rows)
                                                       : operations * ipu::binary_2d(vertex, rows));
    }
    if (work.opcode == "convert") return ipu::cast_1d(vertex.type, type_of(work.result), share);
    if (work.inputs.size() == 1) return ipu::unary_1d(vertex, share);
    return operations * (has_scalar(work) ? ipu::scalar_broadcast_1d : ipu::binary_1d)(vertex, share);
  }

  // Models a reduction in two stages: each tile sums what it holds, and the result's tiles sum those partial
  // sums.
  static Phases reduce(const hlo::Work& work, const Setting& setting) {
    const hlo::Work::Input& operand = work.inputs[0];
    const Placement& placement = *setting.readings[0];
    const int64_t share = share_of(operand.array, placement);
    int64_t run = 1;
    for (const size_t dimension : placement.order) {
      if (operand.roles[dimension] != hlo::Role::kDepth) break;
      run *= std::max<int64_t>(operand.array.sizes[dimension], 1);
    }
    const auto partials = static_cast<double>(std::min(pieces_of(share, run), work.result.elements()));
    const double received =
        std::ceil(partials * tiles_of(operand.array, placement) / tiles_of(work.result, setting.result));
    const ipu::Vertex sum{"add", type_of(operand.array)};
    const double bytes = std::max(partials, received) * operand.array.element_bytes();
    return {
        static_cast<double>(ipu::binary_1d(sum, share) + ipu::binary_1d(sum, static_cast<int64_t>(received))),
        bytes, bytes};
  }

  // Models a matrix product. Each tile computes a block of the result that is as square as possible, from
  // rows and columns that are sent to it.
  [[nodiscard]] Phases multiply(const hlo::Work& work, const Setting& setting) const {
    const auto& [batches, rows, columns, depth, is_precise] = work.product;
    const auto share = static_cast<double>(share_of(work.result, setting.result));
    const double blocks = std::ceil(share / (rows * columns));
    const double width = std::min(columns, std::max(std::ceil(std::sqrt(share)), std::ceil(share / rows)));
    const double height = std::min(rows, std::ceil(share / width));
    const auto padded = [](double size) { return std::ceil(size / kMatrixSide) * kMatrixSide; };

    // Tiles that hold none of the result take parts of a long contracted dimension (split-K).
    constexpr double kMinDepth = 256;
    const double spare = static_cast<double>(tiles_) / tiles_of(work.result, setting.result);
    const double splits = std::max(std::floor(std::min(spare, depth / kMinDepth)), 1.0);
    const double partial_bytes = splits > 1 ? 4 * share * splits : 0;

    double exchanged = (height + width) * blocks * depth / splits * work.inputs[0].array.element_bytes();
    for (const size_t side : {size_t{0}, size_t{1}})
      exchanged = std::max(exchanged, share_bytes(work.inputs[side].array, *setting.readings.at(side)));
    const double products = blocks * height * padded(width) * padded(depth / splits) / macs_of(work);
    return {ipu::kSupervisorCycles + products + partial_bytes / 8, exchanged + partial_bytes};
  }

  // Models a gather or a scatter. The table's slices are cut into parts that are multiples of its grain, and
  // its rows are shared among the remaining tiles. Every tile receives every offset.
  [[nodiscard]] Phases look_up(const hlo::Work& work, const Setting& setting) const {
    const bool gathers = work.kind == Kind::kGather;
    const hlo::Array& table = work.inputs[0].array;
    const Placement& placement = gathers ? *setting.readings[0] : setting.result;
    const auto tiles = std::max<int64_t>(static_cast<int64_t>(tiles_of(table, placement)), 1);
    const int64_t elements = std::max<int64_t>(slice_elements(work), 1);
    const int64_t part =
        std::min(rounded_up(pieces_of(elements, tiles), placement.spread.value().grain), elements);
    const int64_t offsets = work.lookup.count;
    const int64_t on_a_tile = pieces_of(offsets, std::max<int64_t>(tiles / pieces_of(elements, part), 1));
    const ipu::Slices slices{pieces_of(table.bits, 8), part, offsets, pieces_of(on_a_tile, ipu::kWorkers),
                             setting.knob.numbers[2] != 0};
    const double bytes =
        4 * static_cast<double>(offsets) + static_cast<double>(on_a_tile * part) * table.element_bytes();
    Phases phases{static_cast<double>(gathers ? ipu::multi_slice(slices) : ipu::multi_update(slices)),
                  bytes + share_bytes(driving_array(work), driving_placement(work, setting)), bytes};

    // Unsorted offsets must be sorted first, which takes as many rounds as a bitonic sorting network.
    if (slices.is_sorted && !work.lookup.is_sorted) {
      const auto bits = static_cast<double>(std::bit_width(static_cast<uint64_t>(offsets)));
      phases.cycles +=
          bits * (bits + 1) / 2 *
          (kSyncCycles + ipu::kWorkers * kSortCycles * static_cast<double>(pieces_of(offsets, tiles_)));
    }
    return phases;
  }

  [[nodiscard]] Phases phases_of(const hlo::Work& work, const Setting& setting) const {
    if (work.kind == Kind::kElementwise) return {static_cast<double>(elementwise_cycles(work, setting))};
    if (work.kind == Kind::kReduce) return reduce(work, setting);
    if (work.kind == Kind::kContraction) return multiply(work, setting);
    if (work.kind == Kind::kGather || work.kind == Kind::kScatter) return look_up(work, setting);

    // The remaining kinds mostly move data.
    const hlo::Array& array = driving_array(work);
    const int64_t share = share_of(array, setting.result);
    double bytes = share_bytes(array, setting.result);
    if (work.opcode == "slice") return {0, bytes};
    if (work.kind == Kind::kSlice || work.kind == Kind::kUpdateSlice)
      return {static_cast<double>(ipu::dynamic_slice_1d(pieces_of(array.bits, 8), share, 1)), bytes};
    if (work.kind == Kind::kBroadcast) {
      return {static_cast<double>(ipu::scalar_broadcast_1d({"add", type_of(array)}, share)),
              work.inputs.empty() ? 0 : std::min(bytes, work.inputs[0].array.bytes())};
    }
    for (const hlo::Work::Input& input : work.inputs)
      bytes += input.array.bytes() / tiles_of(array, setting.result);
    return {ipu::kSupervisorCycles + bytes / 8, bytes};
  }

  int64_t tiles_;
  double tile_bytes_, hertz_;
  double exchange_bytes_;  // the bytes that one tile can exchange in a cycle
  double half_macs_, resident_bytes_;
};

}  // namespace

std::unique_ptr<Chip> make_ipu(const Descriptor& device, double resident_bytes) {
  return std::make_unique<Ipu>(device, resident_bytes);
}

}  // namespace tunefarm::layout
