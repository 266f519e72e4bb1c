// The cost model of a processor under XLA's CPU back end. Each of XLA's kernels wants its operands in one
// order, so the model knows those orders and what a copy costs. Its rates are assumed: it serves to shortlist
// layouts for measuring, and not to predict a time.
#include <algorithm>

#include "layout/chips/chips.h"
#include "layout/orders.h"

namespace tunefarm::layout {
namespace {

class Processor final : public Chip {
 public:
  [[nodiscard]] size_t visible() const override { return 4; }

  [[nodiscard]] std::vector<Placement> placements(const hlo::Tensor& tensor) const override {
    return placements_in(orders_for(tensor, visible()));
  }

  [[nodiscard]] std::vector<Knob> knobs(const hlo::Work& /*work*/) const override { return {{}}; }

  [[nodiscard]] Cost cost(const hlo::Work& work, const Setting& setting) const override {
    if (is_free(work)) return {};
    switch (work.kind) {
      case Kind::kContraction:
        return {product_seconds(work, setting), "arithmetic"};
      case Kind::kReduce:
        return {work.inputs[0].array.bytes() / kBytesASecond +
                    seconds_unless_row_major(work.inputs[0].array, setting.readings[0]->order) +
                    seconds_unless_row_major(work.result, setting.result.order),
                "memory"};
      case Kind::kGather:
        return {lookup_seconds(work, setting.readings[0]->order), "memory"};
      case Kind::kSlice:
      case Kind::kUpdateSlice:
      case Kind::kScatter:
        return {lookup_seconds(work, setting.result.order), "memory"};
      default:
        return {work.result.bytes() / kBytesASecond, "memory"};
    }
  }

  [[nodiscard]] double move_seconds(const Move& move) const override {
    return move.is_same_sequence ? 0 : copy_seconds(move.from_array);
  }

  [[nodiscard]] double stored_bytes(const hlo::Array& array, const Placement& /*placement*/) const override {
    return array.bytes();
  }

  [[nodiscard]] Walk walk(const hlo::Work& work, const Setting& setting) const override {
    const std::vector<int64_t> sizes =
        minor_to_major_sizes(driving_array(work), driving_placement(work, setting).order);
    return {sizes, sizes, {}};
  }

 private:
  using Kind = hlo::Work::Kind;
  using Role = hlo::Role;
  using Nesting = std::array<Role, 3>;  // an array's roles, from major to minor

  static constexpr double kBytesASecond = 20e9;
  static constexpr double kMultiplyAddsASecond = 50e9;
  static constexpr double kCacheLineBytes = 64;
  static constexpr double kStridedSlowdown = 4;  // of a copy that reorders, against one that does not

  static double copy_seconds(const hlo::Array& array) {
    return kStridedSlowdown * array.bytes() / kBytesASecond;
  }

  // Returns the time of the copy that XLA inserts if an array does not lie in the order that a kernel wants.
  static double seconds_unless_in(const hlo::Order& wanted, const hlo::Array& array,
                                  const hlo::Order& order) {
    return hlo::is_same_sequence(array, order, array, wanted) ? 0 : copy_seconds(array);
  }

  static double seconds_unless_row_major(const hlo::Array& array, const hlo::Order& order) {
    return seconds_unless_in(hlo::row_major(array.rank()), array, order);
  }

  // Returns the order that nests the dimensions by their roles. Those of one role stay in row-major order.
  static hlo::Order nested(const std::vector<Role>& roles, const Nesting& nesting) {
    hlo::Order order = hlo::row_major(roles.size());
    std::ranges::stable_sort(order, std::greater(),
                             [&](size_t dimension) { return std::ranges::find(nesting, roles[dimension]); });
    return order;
  }

  // A convolution wants its features most minor. A dot wants its batches most major, and XLA transposes its
  // operands into rows x depth and depth x columns. One whose dimensions are such a matrix already, either
  // way round, is taken in both orders.
  static double product_seconds(const hlo::Work& work, const Setting& setting) {
    const auto operand = [&](size_t side, const Nesting& nesting) {
      const hlo::Work::Input& input = work.inputs[side];
      return seconds_unless_in(nested(input.roles, nesting), input.array, setting.readings.at(side)->order);
    };
    const auto result = [&](const Nesting& nesting) {
      return seconds_unless_in(nested(work.roles, nesting), work.result, setting.result.order);
    };
    const auto factor = [&](size_t side, Role major, Role minor) {
      const std::vector<Role>& roles = work.inputs[side].roles;
      const Nesting usual{Role::kBatch, major, minor};
      const Nesting transposed{Role::kBatch, minor, major};
      const hlo::Order written = hlo::row_major(roles.size());
      const bool is_matrix = nested(roles, usual) == written || nested(roles, transposed) == written;
      return is_matrix ? std::min(operand(side, usual), operand(side, transposed)) : operand(side, usual);
    };

    const hlo::Work::Product& product = work.product;
    const double arithmetic =
        product.batches * product.rows * product.columns * product.depth / kMultiplyAddsASecond;
    if (work.opcode == "convolution") {
      return arithmetic + operand(0, {Role::kRow, Role::kWindow, Role::kDepth}) +
             operand(1, {Role::kWindow, Role::kDepth, Role::kColumn}) +
             result({Role::kRow, Role::kWindow, Role::kColumn});
    }
    return arithmetic + factor(0, Role::kRow, Role::kDepth) + factor(1, Role::kDepth, Role::kColumn) +
           result({Role::kBatch, Role::kRow, Role::kColumn});
  }

  // Returns the time to touch the slices of a table. Each contiguous run of a slice takes whole cache lines.
  static double lookup_seconds(const hlo::Work& work, const hlo::Order& order) {
    const hlo::Array& table = work.inputs[0].array;
    int64_t run = 1;
    for (const size_t dimension : order) {
      run *= std::max<int64_t>(work.lookup.sizes[dimension], 1);
      if (work.lookup.sizes[dimension] < table.sizes[dimension]) break;
    }
    const double runs = static_cast<double>(work.lookup.count) * static_cast<double>(slice_elements(work)) /
                        static_cast<double>(run);
    return runs * (static_cast<double>(run) * table.element_bytes() + kCacheLineBytes) / kBytesASecond;
  }
};

}  // namespace

std::unique_ptr<Chip> make_processor() { return std::make_unique<Processor>(); }

}  // namespace tunefarm::layout
