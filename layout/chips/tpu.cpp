// The cost model of a TPU. Operations are double-buffered: one tile moves from memory to the scratchpad while
// the previous one is processed in registers.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "layout/chips/chips.h"
#include "layout/orders.h"

namespace tunefarm::layout {
namespace {

class Tpu final : public Chip {
 public:
  explicit Tpu(const Descriptor& device)
      : cores_(figure_of(device, "cores", 1)),
        matrix_units_(figure_of(device, "matrix_units")),
        hertz_(1e6 * figure_of(device, "clock_mhz")),
        int8_rate_(figure_of(device, "int8_rate")),
        scratchpad_bytes_(0x1p20 * figure_of(device, "scratchpad_mib")),
        memory_bytes_(0x1p20 * figure_of(device, "memory_mib")),
        bytes_a_second_(1e9 * figure_of(device, "memory_gbps")) {}

  [[nodiscard]] size_t visible() const override { return 2; }

  [[nodiscard]] std::vector<Placement> placements(const hlo::Tensor& tensor) const override {
    return placements_in(orders_for(tensor, visible()));
  }

  // A knob is a tile size: rows, columns and depth for a matrix product, and otherwise a number of registers.
  [[nodiscard]] std::vector<Knob> knobs(const hlo::Work& work) const override {
    if (is_free(work) || driving_array(work).elements() <= 1) return {{"", {1}}};
    std::vector<Knob> all;
    if (work.kind != Kind::kContraction) {
      for (const int64_t registers : kTileRegisters)
        all.push_back({fmt::format("{} registers", registers), {registers}});
      return all;
    }
    for (const int64_t rows : sides_for(work.product.rows)) {
      for (const int64_t columns : sides_for(work.product.columns)) {
        for (const int64_t depth : sides_for(work.product.depth))
          all.push_back({fmt::format("{}x{}x{}", rows, columns, depth), {rows, columns, depth}});
      }
    }
    return all;
  }

  [[nodiscard]] Cost cost(const hlo::Work& work, const Setting& setting) const override {
    Cost cost = is_free(work)                     ? Cost()
                : work.kind == Kind::kContraction ? multiply(work, setting)
                                                  : stream(work, setting);
    if (work.writes_memory && stored_bytes(work.result, setting.result) > memory_bytes_)
      cost.misfit = "the memory";
    return cost;
  }

  // A move is free if both placements store the same bytes in the same positions. Otherwise it shuffles rows
  // or, if the lanes change, transposes, with the best tile size that fits.
  [[nodiscard]] double move_seconds(const Move& move) const override {
    const auto& [from_array, from, to_array, to, is_same_sequence, is_in_memory] = move;
    const double from_bytes = stored_bytes(from_array, from);
    const double to_bytes = stored_bytes(to_array, to);
    const auto is_alike_at = [&](size_t place) {
      return place < move.from.order.size() && place < move.to.order.size() &&
             move.from_array.sizes[move.from.order[place]] == move.to_array.sizes[move.to.order[place]];
    };
    if (is_same_sequence && from_bytes == to_bytes && (is_alike_at(0) || from_array.elements() <= 1) &&
        (is_alike_at(1) || (has_full_rows(from_array, from) && has_full_rows(to_array, to))))
      return 0;

    const bool keeps_lanes = from_array.sizes == to_array.sizes ? from.order[0] == to.order[0]
                                                                : is_same_sequence && is_alike_at(0);
    const double registers = std::max(registers_of(from_array, from.order), registers_of(to_array, to.order));
    Pipeline pipeline{.bytes = is_in_memory ? from_bytes + to_bytes : 0,
                      .cycles = registers * (keeps_lanes ? kRowShuffleCycles : kTransposeCycles),
                      .starts_alone = is_in_memory};
    double seconds = INFINITY;
    for (const int64_t tile : kTileRegisters) {
      pipeline.steps = std::ceil(registers / static_cast<double>(tile));
      pipeline.scratch = 2 * pipeline.bytes / pipeline.steps;
      if (const Cost cost = run(pipeline); cost.misfit == nullptr || tile == kTileRegisters[0])
        seconds = std::min(seconds, cost.seconds);
    }
    return seconds;
  }

  [[nodiscard]] double stored_bytes(const hlo::Array& array, const Placement& placement) const override {
    return bytes_of(array, placement.order);
  }

  [[nodiscard]] Walk walk(const hlo::Work& work, const Setting& setting) const override {
    const hlo::Array& array = driving_array(work);
    const hlo::Order& order = driving_placement(work, setting).order;
    Walk walk{minor_to_major_sizes(array, order), {}, in_memory(array, order)};
    if (work.kind != Kind::kContraction || is_free(work) || array.elements() <= 1) {
      walk.tile = stream_tile(walk.sizes, walk.storage, setting.knob.numbers[0]);
      return walk;
    }
    walk.tile = product_tile(work, order, setting.knob.numbers[0], setting.knob.numbers[1]);
    walk.tile[0] = rounded_up(walk.tile[0], walk.storage.lanes);
    if (order.size() > 1) walk.tile[1] = rounded_up(walk.tile[1], walk.storage.rows);
    return walk;
  }

 private:
  using Kind = hlo::Work::Kind;
  using Role = hlo::Role;

  static constexpr std::array<int64_t, 5> kTileRegisters{8, 32, 128, 512, 2048};
  static constexpr double kMatrixSide = 128;
  static constexpr double kRowBytes = 4 * kLanes;
  // These figures are assumed, because they are not published.
  static constexpr double kStartSeconds = 1e-6;
  static constexpr double kTransferSeconds = 5e-8;  // to set up the transfers of one step
  static constexpr double kSlowFunctionCycles = 4;
  static constexpr double kRowShuffleCycles = 2;
  static constexpr double kTransposeCycles = 8;
  static constexpr double kGatherCycles = 32;
  static constexpr double kPrecisePasses = 6;

  // The total demands of an operation, which runs in equal steps.
  struct Pipeline {
    double steps = 1;
    double bytes = 0;
    double cycles = 0;
    double scratch = 0;                    // the bytes of scratchpad needed at one time
    bool starts_alone = true;              // false inside a fusion, which has no start-up time of its own
    const char* unit = "the vector unit";  // the bottleneck to report if it is compute-bound
  };

  // Returns up to three tile extents to try for a dimension, stopping at the first that covers it.
  static std::vector<int64_t> sides_for(double extent) {
    std::vector<int64_t> sides{kLanes};
    while (sides.size() < 3 && static_cast<double>(sides.back()) < extent) sides.push_back(4 * sides.back());
    return sides;
  }

  static double bytes_of(const hlo::Array& array, const hlo::Order& order) {
    return padded_elements(array, order, in_memory(array, order)) * array.element_bytes();
  }

  // Returns the number of vector registers that the array fills. Narrow types pack more rows into each.
  static double registers_of(const hlo::Array& array, const hlo::Order& order) {
    Storage storage = in_registers(array);
    if (array.rank() > 1) storage.rows *= std::max<int64_t>(32 / array.bits, 1);
    const double words = static_cast<double>(std::max<int64_t>(array.bits / 32, 1));
    return words * padded_elements(array, order, storage) / static_cast<double>(storage.rows * storage.lanes);
  }

  static bool has_full_rows(const hlo::Array& array, const Placement& placement) {
    if (array.rank() < 2) return false;
    const int64_t rows = in_memory(array, placement.order).rows;
    return rows >= kSublanes && array.sizes[placement.order[1]] % rows == 0;
  }

  // Returns a tile of whole storage tiles, grown from the most minor dimension outward until it fills
  // `registers`.
  static std::vector<int64_t> stream_tile(const std::vector<int64_t>& sizes, const Storage& storage,
                                          int64_t registers) {
    std::vector<int64_t> tile;
    for (const int64_t size : sizes) {
      const int64_t piece = storage.piece_at(tile.size());
      const int64_t pieces = std::max<int64_t>(std::min(registers, pieces_of(size, piece)), 1);
      tile.push_back(pieces * piece);
      registers /= pieces;
    }
    return tile;
  }

  // Returns the cost of a double-buffered pipeline. The slower of transfer and computation sets the pace, and
  // the other adds only the time of one step.
  [[nodiscard]] Cost run(const Pipeline& pipeline) const {
    const double rounds = std::ceil(pipeline.steps / cores_);
    const double moving =
        pipeline.bytes > 0 ? pipeline.bytes / bytes_a_second_ + rounds * kTransferSeconds : 0;
    const double working = rounds * pipeline.cycles / pipeline.steps / hertz_;
    const double start = pipeline.starts_alone ? kStartSeconds : 0;
    const double slower = std::max(moving, working);
    return {start + slower + std::min(moving, working) / rounds,
            start > slower     ? "its start"
            : moving > working ? "memory"
                               : pipeline.unit,
            pipeline.scratch > scratchpad_bytes_ ? "the scratchpad" : nullptr};
  }

  // Returns the number of memory rows that a lookup touches. Memory is read in rows of 128 words.
  static double rows_of_slices(const hlo::Work& work, const hlo::Order& order) {
    const auto count = static_cast<double>(work.lookup.count);
    if (order.empty() || count == 0) return count;
    const auto minor = static_cast<double>(work.lookup.sizes[order[0]]);
    return count * static_cast<double>(slice_elements(work)) / std::max(minor, 1.0) *
           std::ceil(minor * work.result.element_bytes() / kRowBytes);
  }

  // Returns the bytes of operands that are read from memory. The table of a slice or lookup is not read
  // whole: a slice counts its result's size, and the caller adds a lookup's rows.
  static double input_bytes(const hlo::Work& work, const Setting& setting) {
    double bytes = 0;
    for (const hlo::Work::Input& input : work.inputs) {
      const bool is_table = !work.lookup.sizes.empty() && &input == work.inputs.data();
      if (!input.is_in_memory || input.is_splat) continue;
      if (is_table) {
        bytes += work.kind == Kind::kSlice ? bytes_of(work.result, setting.result.order) : 0;
      } else if (input.relation == hlo::Relation::kFollows) {
        bytes += bytes_of(input.array, hlo::projected(setting.result.order, input.source));
      } else {
        bytes += input.relation == hlo::Relation::kIsRead ? bytes_of(input.array, setting.readings[0]->order)
                                                          : input.array.bytes();
      }
    }
    return bytes;
  }

  // Returns a reduction's extra cycles for shuffles. Sums across lanes or rows need them, and so does a
  // result whose lanes are not the operand's.
  static double reduction_cycles(const hlo::Work& work, const Setting& setting) {
    const hlo::Work::Input& operand = work.inputs[0];
    const hlo::Order& order = setting.readings[0]->order;
    if (order.empty()) return 0;
    hlo::Array partial = operand.array;
    std::vector<size_t> kept;
    for (size_t dimension = 0; dimension < partial.rank(); ++dimension) {
      if (operand.roles[dimension] == Role::kDepth) {
        partial.sizes[dimension] = 1;
      } else {
        kept.push_back(dimension);
      }
    }
    const bool keeps_lanes = !kept.empty() && kept[setting.result.order[0]] == order[0];
    const bool sums_rows = order.size() > 1 && operand.roles[order[1]] == Role::kDepth;
    return registers_of(partial, order) *
           ((keeps_lanes ? 0 : kTransposeCycles) + (sums_rows ? kRowShuffleCycles : 0));
  }

  // Models any operation other than a product as a pipeline over the tiles of its driving array.
  [[nodiscard]] Cost stream(const hlo::Work& work, const Setting& setting) const {
    const Walk tiles = walk(work, setting);
    const hlo::Order& order = setting.result.order;
    Pipeline pipeline{.bytes = input_bytes(work, setting), .starts_alone = work.writes_memory};
    for (size_t place = 0; place < tiles.sizes.size(); ++place)
      pipeline.steps *=
          static_cast<double>(std::max<int64_t>(pieces_of(tiles.sizes[place], tiles.tile[place]), 1));
    pipeline.cycles = registers_of(driving_array(work), driving_placement(work, setting).order) *
                      (is_slow_function(work.opcode) ? kSlowFunctionCycles : 1);
    if (work.writes_memory && work.kind != Kind::kScatter) {
      pipeline.bytes += bytes_of(work.kind == Kind::kUpdateSlice ? driving_array(work) : work.result, order) +
                        work.other_result_bytes;
    }
    pipeline.scratch = 2 * pipeline.bytes / pipeline.steps;

    // Add the costs that are specific to the kind of work.
    if (work.kind == Kind::kReduce) pipeline.cycles += reduction_cycles(work, setting);
    if (work.kind == Kind::kBroadcast && !work.inputs.empty() &&
        work.inputs[0].source[order[0]] == hlo::kNowhere)
      pipeline.cycles *= kRowShuffleCycles;
    if (work.kind == Kind::kGather || work.kind == Kind::kScatter) {
      const double rows = work.kind == Kind::kGather ? rows_of_slices(work, setting.readings[0]->order)
                                                     : 2 * rows_of_slices(work, order);
      pipeline.bytes += rows * kRowBytes;
      pipeline.cycles += rows;
    }

    // An unmodelled operation may read far more than it writes. It is assumed to tile its own input, so its
    // scratchpad use is capped.
    if (work.kind == Kind::kUnmodelled)
      pipeline.scratch = std::min(pipeline.scratch,
                                  4.0 * static_cast<double>(setting.knob.numbers[0] * kSublanes) * kRowBytes);
    return run(pipeline);
  }

  // Returns the cycles per register to rearrange an array from `order` into a layout with these roles in its
  // lanes and rows.
  static double feeding_cycles(const std::vector<Role>& roles, const hlo::Order& order, Role lanes,
                               Role rows) {
    if (order.size() < 2) return 1;
    const auto has = [&](size_t place, Role role) {
      return roles[order[place]] == role || (roles[order[place]] == Role::kWindow && role == Role::kRow);
    };
    if (has(0, lanes)) return has(1, rows) || has(1, lanes) ? 1 : kRowShuffleCycles;
    return has(0, rows) && (has(1, lanes) || has(1, rows)) ? kTransposeCycles : kGatherCycles;
  }

  // Returns the cycles of the systolic matrix units. One operand's 128 x 128 blocks are held in a unit while
  // the other's rows pass through, one per cycle. `held` and `passing` are the operands' uncontracted
  // extents, and `tile` is the tile's extent along `passing`.
  [[nodiscard]] double matrix_cycles(const hlo::Work& work, double passing, double tile, double held) const {
    const hlo::Array& operand = work.inputs[0].array;
    double passes = operand.bits <= 8 ? 1 / int8_rate_ : 1;
    if (operand.bits > 16 && (work.product.is_precise || operand.type == "f64")) passes = kPrecisePasses;
    if (operand.bits > 32) passes *= 4;  // each operand is two words
    const double whole = std::floor(passing / tile);
    const double rest = std::ceil((passing - whole * tile) / kSublanes) * kSublanes;
    return work.product.batches * std::ceil(work.product.depth / kMatrixSide) *
           std::ceil(held / kMatrixSide) * (whole * tile + (rest > 0 ? std::max(rest, kMatrixSide) : 0)) *
           passes / matrix_units_;
  }

  // Models a tiled matrix product: its memory traffic, its scratchpad use, and the slower of the matrix units
  // and the shuffles that feed them.
  [[nodiscard]] Cost multiply(const hlo::Work& work, const Setting& setting) const {
    const auto& [batches, rows, columns, depth, is_precise] = work.product;
    const hlo::Work::Input& lhs = work.inputs[0];
    const hlo::Work::Input& rhs = work.inputs[1];
    const hlo::Order& lhs_order = setting.readings[0]->order;
    const hlo::Order& rhs_order = setting.readings[1]->order;
    const hlo::Order& order = setting.result.order;
    const auto side = [&](size_t index) {
      return std::max(static_cast<double>(setting.knob.numbers.at(index)), kMatrixSide);
    };
    const double row_tiles = std::ceil(rows / side(0));
    const double column_tiles = std::ceil(columns / side(1));
    const double depth_tiles = std::max(std::ceil(depth / side(2)), 1.0);

    // An operand is reloaded for each tile of the other, unless the next step reuses its tile in the
    // scratchpad.
    const double lhs_loads = depth_tiles > 1 ? column_tiles : 1;
    const double rhs_loads = depth_tiles * column_tiles > 1 ? row_tiles : 1;
    const double lhs_bytes = bytes_of(lhs.array, lhs_order);
    const double rhs_bytes = bytes_of(rhs.array, rhs_order);
    const double result_bytes = bytes_of(work.result, order);

    Pipeline pipeline{.steps = batches * row_tiles * column_tiles * depth_tiles,
                      .starts_alone = work.writes_memory};
    pipeline.bytes = (lhs.is_in_memory ? lhs_loads * lhs_bytes : 0) +
                     (rhs.is_in_memory ? rhs_loads * rhs_bytes : 0) + (work.writes_memory ? result_bytes : 0);
    pipeline.scratch = 2 *
                           (lhs_bytes / (row_tiles * depth_tiles) + rhs_bytes / (column_tiles * depth_tiles) +
                            result_bytes / (row_tiles * column_tiles)) /
                           batches +
                       4 * std::min(rows, side(0)) * std::min(columns, side(1));

    // Try holding each operand in the matrix units, and keep the faster.
    pipeline.cycles = INFINITY;
    for (const bool holds_rhs : {true, false}) {
      const auto feeding = [&](const hlo::Array& array, const std::vector<Role>& roles, const hlo::Order& its,
                               Role lanes, Role sublanes) {
        return registers_of(array, its) * (holds_rhs ? feeding_cycles(roles, its, lanes, sublanes)
                                                     : feeding_cycles(roles, its, sublanes, lanes));
      };
      const double vector =
          column_tiles * feeding(lhs.array, lhs.roles, lhs_order, Role::kDepth, Role::kRow) +
          row_tiles * feeding(rhs.array, rhs.roles, rhs_order, Role::kColumn, Role::kDepth) +
          feeding(work.result, work.roles, order, Role::kColumn, Role::kRow);
      const double matrix = holds_rhs ? matrix_cycles(work, rows, side(0), columns)
                                      : matrix_cycles(work, columns, side(1), rows);
      if (std::max(vector, matrix) >= pipeline.cycles) continue;
      pipeline.cycles = std::max(vector, matrix);
      pipeline.unit = matrix >= vector ? "the matrix unit" : "shuffles";
    }

    Cost cost = run(pipeline);
    const double peak =
        cores_ * matrix_units_ * kMatrixSide * kMatrixSide * hertz_ * (lhs.array.bits <= 8 ? int8_rate_ : 1);
    cost.matrix_use = batches * rows * columns * depth / peak / cost.seconds;
    return cost;
  }

  double cores_, matrix_units_, hertz_, int8_rate_, scratchpad_bytes_, memory_bytes_, bytes_a_second_;
};

}  // namespace

std::unique_ptr<Chip> make_tpu(const Descriptor& device) { return std::make_unique<Tpu>(device); }

}  // namespace tunefarm::layout
