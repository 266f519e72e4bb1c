// The cost model of a GPU with tensor cores. A matrix product runs in thread blocks, whose warps take their
// operands from a pipeline of stages in shared memory. Every other operation streams through memory. A unit
// is a streaming multiprocessor.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "layout/chips/chips.h"
#include "layout/orders.h"

namespace tunefarm::layout {
namespace {

class TensorCores final : public Chip {
 public:
  TensorCores(const Descriptor& device, bool allows_fp16_accumulation)
      : allows_fp16_accumulation_(allows_fp16_accumulation),
        units_(figure_of(device, "units", 1)),
        hertz_(1e6 * figure_of(device, "clock_mhz")),
        tensor_units_(figure_of(device, "tensor_units", 1)),
        tensor_fmas_(figure_of(device, "tensor_fmas")),
        fp32_{figure_of(device, "tensor_fp32_latency"), figure_of(device, "tensor_fp32_initiation")},
        fp16_{figure_of(device, "tensor_fp16_latency", 0), figure_of(device, "tensor_fp16_initiation", 0)},
        float_lanes_(figure_of(device, "float_lanes")),
        double_lanes_(figure_of(device, "double_lanes", 0)),
        special_lanes_(figure_of(device, "special_lanes")),
        unit_items_(figure_of(device, "unit_items")),
        unit_groups_(figure_of(device, "unit_groups")),
        unit_registers_(figure_of(device, "unit_registers")),
        item_registers_(figure_of(device, "item_registers")),
        shared_bytes_(figure_of(device, "unit_local_bytes", 0)),
        shared_bytes_a_cycle_(figure_of(device, "banks") * figure_of(device, "bank_bytes")),
        sector_bytes_(figure_of(device, "sector_bytes")),
        l2_bytes_(figure_of(device, "l2_bytes", 0)),
        memory_bytes_(0x1p20 * figure_of(device, "memory_mib")),
        bytes_a_second_(1e9 * figure_of(device, "memory_gbps") * figure_of(device, "memory_efficiency")),
        l2_bytes_a_cycle_(std::max(1e9 * figure_of(device, "l2_gbps", 0), bytes_a_second_) / hertz_ / units_),
        memory_latency_(figure_of(device, "memory_latency")),
        launch_seconds_(1e-6 * figure_of(device, "launch_us")) {}

  [[nodiscard]] size_t visible() const override { return 1; }

  [[nodiscard]] std::vector<Placement> placements(const hlo::Tensor& tensor) const override {
    return placements_in(orders_for(tensor, visible()));
  }

  // Only matrix products have knobs: the block's shape and depth, the warp's shape, the number of stages, and
  // the instruction.
  [[nodiscard]] std::vector<Knob> knobs(const hlo::Work& work) const override {
    if (work.kind != Kind::kContraction || is_free(work)) return {{}};
    using Sides = std::pair<int64_t, int64_t>;
    std::vector<Knob> all;
    for (const auto& [rows, columns] :
         {Sides{32, 32}, {64, 64}, {128, 64}, {64, 128}, {128, 128}, {256, 128}, {128, 256}}) {
      for (const auto& [warp_rows, warp_columns] : {Sides{16, 8}, {16, 16}, {32, 32}, {64, 32}, {64, 64}}) {
        const int64_t warps = rows / warp_rows * (columns / warp_columns);
        if (warps < 2 || warps > 8) continue;
        for (const int64_t depth : {32, 64}) {
          for (const int64_t stages : {2, 3, 4})
            add_knobs(work, {rows, columns, depth, warp_rows, warp_columns, stages}, all);
        }
      }
    }
    return all;
  }

  [[nodiscard]] Cost cost(const hlo::Work& work, const Setting& setting) const override {
    Cost cost = is_free(work)                     ? Cost()
                : work.kind == Kind::kContraction ? multiply(work, setting)
                                                  : stream(work, setting);
    if (work.writes_memory && work.result.bytes() > memory_bytes_) cost.misfit = "the memory";
    return cost;
  }

  // Inside a fusion, a move only changes the indexing, so it needs no launch and one pass over the data
  // instead of two.
  [[nodiscard]] double move_seconds(const Move& move) const override {
    if (move.is_same_sequence) return 0;
    const double moving = move.from_array.bytes() / bytes_a_second_;
    return move.is_in_memory ? launch_seconds_ + 2 * moving : moving;
  }

  [[nodiscard]] double stored_bytes(const hlo::Array& array, const Placement& /*placement*/) const override {
    return array.bytes();
  }

  [[nodiscard]] Walk walk(const hlo::Work& work, const Setting& setting) const override {
    constexpr int64_t kElementsOfABlock = 1024;
    const hlo::Order& order = setting.result.order;
    if (work.kind != Kind::kContraction || is_free(work))
      return {{driving_array(work).elements()}, {kElementsOfABlock}};
    return {minor_to_major_sizes(work.result, order),
            product_tile(work, order, setting.knob.numbers[0], setting.knob.numbers[1])};
  }

 private:
  using Kind = hlo::Work::Kind;
  using Role = hlo::Role;
  using Numbers = decltype(Knob::numbers);

  static constexpr double kWarp = 32;
  static constexpr double kVectorBytes = 16;
  // These figures are assumed, because they are not published.
  static constexpr double kBarrierCycles = 30;
  static constexpr double kSpareRegisters = 32;

  // The latency and the initiation interval of a tensor core instruction, in cycles.
  struct Pair {
    double latency;
    double initiation;
  };

  // A knob's numbers, by name. `shape_depth` is the k of the 16 x 8 x k instruction, and `sum_bytes` is the
  // size of an accumulator.
  struct Tiling {
    explicit Tiling(const Numbers& numbers) {
      size_t index = 0;
      for (double* member :
           {&rows, &columns, &depth, &warp_rows, &warp_columns, &stages, &shape_depth, &sum_bytes})
        *member = static_cast<double>(numbers.at(index++));
      uses_tensor_cores = shape_depth > 0;  // as knobs hold only numbers
    }
    [[nodiscard]] double warps() const { return rows / warp_rows * columns / warp_columns; }

    double rows = 0, columns = 0, depth = 0, warp_rows = 0, warp_columns = 0, stages = 0, shape_depth = 0,
           sum_bytes = 0;
    bool uses_tensor_cores = false;
  };

  static double operand_bytes(const hlo::Work& work) {
    return std::max(work.inputs[0].array.element_bytes(), work.inputs[1].array.element_bytes());
  }

  // Appends a knob for each instruction shape and accumulator type that fits a unit with this tiling. The
  // very first knob is kept even if it does not fit, so that a trial can report that.
  void add_knobs(const hlo::Work& work, Numbers numbers, std::vector<Knob>& all) const {
    const bool has_matrix_type = operand_bytes(work) <= 2;
    const bool may_sum_halves = allows_fp16_accumulation_ && fp16_.initiation > 0 &&
                                work.inputs[0].array.type == "f16" && work.inputs[1].array.type == "f16";
    for (const int64_t shape_depth :
         has_matrix_type ? std::vector<int64_t>{16, 8} : std::vector<int64_t>{0}) {
      for (int64_t sum_bytes = std::max<int64_t>(std::llround(operand_bytes(work)), 4); sum_bytes > 0;
           sum_bytes = may_sum_halves ? sum_bytes - 2 : 0) {
        numbers[6] = shape_depth;
        numbers[7] = sum_bytes;
        if (!all.empty() && blocks_on_a_unit(work, Tiling(numbers)) < 1) continue;
        all.push_back(
            {fmt::format("{} block {}x{}x{} warp {}x{} stages {}",
                         has_matrix_type ? fmt::format("16x8x{} f{}", shape_depth, 8 * sum_bytes) : "fma",
                         numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5]),
             numbers});
      }
    }
  }

  // Returns the occupancy: how many blocks can be resident on one unit, or 0 if none fits. A thread's
  // registers hold its accumulators and two sets of operands.
  [[nodiscard]] double blocks_on_a_unit(const hlo::Work& work, const Tiling& tiling) const {
    const double bytes = operand_bytes(work);
    const double registers = kSpareRegisters + (tiling.warp_rows * tiling.warp_columns * tiling.sum_bytes +
                                                2 * (tiling.warp_rows + tiling.warp_columns) *
                                                    std::max(tiling.shape_depth, 8.0) * bytes) /
                                                   (4 * kWarp);
    const double threads = kWarp * tiling.warps();
    if (registers > item_registers_) return 0;
    return std::floor(
        std::min({unit_groups_, unit_items_ / threads, unit_registers_ / (registers * threads),
                  shared_bytes_ / (tiling.stages * (tiling.rows + tiling.columns) * tiling.depth * bytes)}));
  }

  // Returns the factor by which poor coalescing inflates an array's traffic. A block reads short contiguous
  // runs in whole sectors, and needs narrow loads if they are not aligned to 16 bytes. Along a batch
  // dimension it reads only one element.
  [[nodiscard]] double waste_of(const hlo::Array& array, const std::vector<Role>& roles,
                                const hlo::Order& order, const Tiling& tiling) const {
    if (order.empty() || array.elements() == 0) return 1;
    const Role role = roles[order[0]];
    const auto size = static_cast<double>(array.sizes[order[0]]);
    const double taken = role == Role::kDepth    ? tiling.depth
                         : role == Role::kColumn ? tiling.columns
                         : role == Role::kBatch  ? 1
                                                 : tiling.rows;
    const double run = std::min(size, taken) * array.element_bytes();
    const double narrowness = std::fmod(size * array.element_bytes(), kVectorBytes) == 0 ? 1 : 2;
    return std::max(std::ceil(run / sector_bytes_) * sector_bytes_ / run, narrowness);
  }

  // Returns the arithmetic cycles of one depth step, for all the blocks that share a unit. A warp's
  // instructions within a step are independent, but each waits for its counterpart in the previous step.
  [[nodiscard]] double arithmetic_cycles(const hlo::Work& work, const Tiling& tiling, double depth,
                                         double blocks) const {
    if (!tiling.uses_tensor_cores) {
      const double lanes = operand_bytes(work) > 4 ? std::max(double_lanes_, 1.0) : float_lanes_;
      const double sums =
          std::min(work.product.rows, tiling.rows) * std::min(work.product.columns, tiling.columns);
      return blocks * std::ceil(sums / kWarp) * kWarp * depth / lanes;
    }
    const Pair& pair = tiling.sum_bytes == 2 ? fp16_ : fp32_;
    const double initiation = pair.initiation * 16 * 8 * tiling.shape_depth / tensor_fmas_;
    const double latency = pair.latency - pair.initiation + initiation;
    const double independent =
        std::ceil(blocks * tiling.warps() / tensor_units_) * tiling.warp_rows / 16 * tiling.warp_columns / 8;
    return std::ceil(depth / tiling.shape_depth) * std::max(independent * initiation, latency);
  }

  // Returns the cost of running `blocks` co-resident blocks to completion on one unit. The result's `seconds`
  // field holds cycles. Each depth step takes as long as its slowest resource.
  [[nodiscard]] Cost round_of(const hlo::Work& work, const Tiling& tiling, double blocks, double whole_depth,
                              double loaded_lines, double stored_bytes) const {
    const double steps = std::max(std::ceil(whole_depth / tiling.depth), 1.0);
    const double depth = whole_depth / steps;
    const double line_bytes = blocks * depth * operand_bytes(work);
    const double shared_lines =
        tiling.warps() * (tiling.warp_rows + tiling.warp_columns) + tiling.rows + tiling.columns;
    const Cost step =
        std::ranges::max(std::array{Cost{arithmetic_cycles(work, tiling, depth, blocks),
                                         tiling.uses_tensor_cores ? "the tensor cores" : "arithmetic"},
                                    Cost{shared_lines * line_bytes / shared_bytes_a_cycle_, "shared memory"},
                                    Cost{loaded_lines * line_bytes / l2_bytes_a_cycle_, "the L2 cache"},
                                    Cost{memory_latency_ / (tiling.stages - 1), "latency"}},
                         {}, &Cost::seconds);
    return {memory_latency_ + steps * (step.seconds + kBarrierCycles / blocks) +
                blocks * stored_bytes / l2_bytes_a_cycle_,
            step.bound};
  }

  // Models a matrix product. If the result has too few blocks to fill the units, it also tries splitting the
  // contracted dimension among them (split-K), and returns the faster.
  [[nodiscard]] Cost multiply(const hlo::Work& work, const Setting& setting) const {
    const Tiling tiling(setting.knob.numbers);
    const double room = units_ * blocks_on_a_unit(work, tiling) / blocks_of(work, tiling);
    const double splits = std::floor(std::min(room, work.product.depth / tiling.depth / tiling.stages));
    const Cost whole = multiply(work, setting, 1);
    return splits < 2 ? whole : std::ranges::min(whole, multiply(work, setting, splits), {}, &Cost::seconds);
  }

  static double blocks_of(const hlo::Work& work, const Tiling& tiling) {
    return work.product.batches * std::ceil(work.product.rows / tiling.rows) *
           std::ceil(work.product.columns / tiling.columns);
  }

  // Models a matrix product whose contracted dimension is cut into `splits` parts. If there are several, a
  // second launch sums them.
  [[nodiscard]] Cost multiply(const hlo::Work& work, const Setting& setting, double splits) const {
    const auto& [batches, rows, columns, depth, is_precise] = work.product;
    const hlo::Work::Input& lhs = work.inputs[0];
    const hlo::Work::Input& rhs = work.inputs[1];
    const Tiling tiling(setting.knob.numbers);
    const double resident = blocks_on_a_unit(work, tiling);
    if (resident < 1) return {launch_seconds_, "", "a unit's shared memory or registers"};
    const double height = std::min(rows, tiling.rows);
    const double width = std::min(columns, tiling.columns);
    const double loaded_lines = height * waste_of(lhs.array, lhs.roles, setting.readings[0]->order, tiling) +
                                width * waste_of(rhs.array, rhs.roles, setting.readings[1]->order, tiling);
    const double stored_bytes = height * width * work.result.element_bytes() *
                                waste_of(work.result, work.roles, setting.result.order, tiling);

    // Each unit runs its blocks in full waves of `resident`, and then a partial wave.
    const double blocks = splits * blocks_of(work, tiling);
    const double each = std::ceil(blocks / units_);
    const double rest = std::fmod(each, resident);
    const Cost full =
        round_of(work, tiling, std::min(each, resident), depth / splits, loaded_lines, stored_bytes);
    const double working =
        (std::floor(each / resident) * full.seconds +
         (rest > 0 ? round_of(work, tiling, rest, depth / splits, loaded_lines, stored_bytes).seconds : 0)) /
        hertz_;

    // Operands that exceed the L2 cache are read again for each wave. A wave's blocks form a square of the
    // result, and share its rows and columns through the cache.
    double read = lhs.array.bytes() + rhs.array.bytes();
    const double together = std::min(blocks, units_ * resident);
    if (read > l2_bytes_)
      read = std::max(read, blocks / together * 2 * std::sqrt(together * height * width) * depth / splits *
                                operand_bytes(work));
    const double moving = (read + work.result.bytes()) / bytes_a_second_;

    Cost cost{launch_seconds_ + std::max(working, moving), moving > working ? "memory" : full.bound};
    if (splits > 1)
      cost.seconds +=
          launch_seconds_ + 2 * splits * batches * rows * columns * tiling.sum_bytes / bytes_a_second_;
    if (launch_seconds_ > std::max(working, moving)) cost.bound = "its start";
    if (tiling.uses_tensor_cores) {
      const double peak =
          units_ * tensor_units_ * tensor_fmas_ / (tiling.sum_bytes == 2 ? fp16_ : fp32_).initiation * hertz_;
      cost.matrix_use = batches * rows * columns * depth / peak / cost.seconds;
    }
    return cost;
  }

  // Returns the memory traffic of a lookup, with each contiguous run rounded up to whole sectors.
  [[nodiscard]] double bytes_of_slices(const hlo::Work& work, const hlo::Order& order) const {
    const double bytes = work.result.element_bytes();
    const double run =
        order.empty() ? bytes : std::max(static_cast<double>(work.lookup.sizes[order[0]]), 1.0) * bytes;
    return static_cast<double>(work.lookup.count * slice_elements(work)) * bytes / run *
           std::ceil(run / sector_bytes_) * sector_bytes_;
  }

  // Models any operation other than a product by a roofline: the slower of memory traffic and arithmetic,
  // plus a launch unless it is inside a fusion.
  [[nodiscard]] Cost stream(const hlo::Work& work, const Setting& setting) const {
    const bool updates = work.kind == Kind::kScatter || work.kind == Kind::kUpdateSlice;
    double bytes = work.writes_memory && !updates ? work.result.bytes() + work.other_result_bytes : 0;
    for (const hlo::Work::Input& input : work.inputs) {
      if (!work.lookup.sizes.empty() && &input == work.inputs.data()) {
        const double slices =
            bytes_of_slices(work, (work.kind == Kind::kGather ? *setting.readings[0] : setting.result).order);
        bytes += work.kind == Kind::kScatter ? 2 * slices : input.is_in_memory || updates ? slices : 0;
      } else if (input.is_in_memory && !input.is_splat) {
        bytes += input.array.bytes();
      }
    }

    const double lanes = units_ * (is_slow_function(work.opcode) ? special_lanes_ : float_lanes_);
    const double start = work.writes_memory ? launch_seconds_ : 0;
    Cost cost = std::ranges::max(
        std::array{Cost{bytes / bytes_a_second_, "memory"},
                   Cost{static_cast<double>(driving_array(work).elements()) / lanes / hertz_, "arithmetic"}},
        {}, &Cost::seconds);
    if (start > cost.seconds) cost.bound = "its start";
    cost.seconds += start;
    return cost;
  }

  bool allows_fp16_accumulation_;
  double units_, hertz_, tensor_units_, tensor_fmas_;
  Pair fp32_, fp16_;
  double float_lanes_, double_lanes_, special_lanes_;
  double unit_items_, unit_groups_, unit_registers_, item_registers_, shared_bytes_, shared_bytes_a_cycle_;
  double sector_bytes_, l2_bytes_, memory_bytes_, bytes_a_second_, l2_bytes_a_cycle_, memory_latency_,
      launch_seconds_;
};

}  // namespace

std::unique_ptr<Chip> make_tensor_cores(const Descriptor& device, bool allows_fp16_accumulation) {
  return std::make_unique<TensorCores>(device, allows_fp16_accumulation);
}

}  // namespace tunefarm::layout
