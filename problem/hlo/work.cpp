#include "problem/hlo/work.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "common/text.h"

namespace tunefarm::hlo {
namespace {

using Kind = Work::Kind;

// The elementwise opcodes, by their number of operands. Each name has a space on either side.
constexpr std::string_view kUnary =
    " abs acos acosh asin asinh atanh cbrt ceil convert cosh cosine count-leading-zeros erf exponential "
    "exponential-minus-one floor imag is-finite log log-plus-one logistic negate not popcnt real "
    "reduce-precision round-nearest-afz round-nearest-even rsqrt sign sine sinh sqrt tan tanh ";
constexpr std::string_view kBinary =
    " add and atan2 compare complex divide maximum minimum multiply or power remainder shift-left "
    "shift-right-arithmetic shift-right-logical stochastic-convert subtract xor ";
constexpr std::string_view kTernary = " clamp select ";
// These opcodes have no cost model, but accept any layout that their operands and results share.
constexpr std::string_view kIndifferent =
    " all-reduce concatenate map pad reduce-window reverse select-and-scatter sort ";

// Builds the Work of one instruction, with a method for each family of opcodes.
class WorkReader {
 public:
  WorkReader(const Instruction& instruction, const Computation& computation, const std::string& file)
      : instruction_(instruction), computation_(computation), file_(file) {}

  Work read() {
    const std::string& opcode = work_.opcode = instruction_.opcode;
    take_arrays();
    const auto is_in = [&](std::string_view list) {
      return list.find(" " + opcode + " ") != std::string_view::npos;
    };
    if (is_in(kUnary) || is_in(kBinary) || is_in(kTernary)) {
      elementwise(is_in(kUnary) ? 1 : is_in(kBinary) ? 2 : 3);
    } else if (opcode == "broadcast") {
      broadcast();
    } else if (opcode == "iota") {
      begin(Kind::kBroadcast, 0);
    } else if (opcode == "transpose" || (opcode == "copy" && !instruction_.shape.is_tuple)) {
      transpose();
    } else if (opcode == "custom-call" && attribute("custom_call_target") == "\"LayoutConstraint\"") {
      // JAX's with_layout_constraint is a copy into the written layout.
      transpose();
      work_.result_is_pinned = true;
    } else if (opcode == "reshape" || (opcode == "bitcast" && is_plain_reshape())) {
      begin(Kind::kNone, 1);
      require(input(0).array.elements() == work_.result.elements(), "it changes the number of elements");
      input(0).relation = Relation::kReshapes;
    } else if (opcode == "reduce") {
      reduce();
    } else if (opcode == "dot") {
      dot();
    } else if (opcode == "convolution") {
      convolution();
    } else if (is_in(" slice dynamic-slice dynamic-update-slice ")) {
      slice(opcode == "dynamic-update-slice" ? 2 : 1);
    } else if (opcode == "gather") {
      gather();
    } else if (opcode == "scatter") {
      scatter();
    } else {
      // Anything else is pinned to its written layouts, unless it is known to accept any. What a bitcast
      // means, and what a custom call expects, depend on those layouts.
      work_.kind = is_in(" bitcast after-all ") ? Kind::kNone : Kind::kUnmodelled;
      work_.result_is_pinned = !is_in(kIndifferent) || attribute("constrain_layout") == "true";
      for (Work::Input& each : work_.inputs) {
        if (work_.result_is_pinned) each.relation = Relation::kIsPinned;
        if (!work_.result_is_pinned && each.array.rank() == work_.result.rank()) follow(each);
      }
    }
    return std::move(work_);
  }

 private:
  void require(bool truth, const std::string& cause) const {
    if (!truth)
      throw InputError(
          {file_, instruction_.line},
          printable(fmt::format("the {} '{}': {}", instruction_.opcode, instruction_.name, cause)));
  }

  Work::Input& input(size_t index) { return work_.inputs[index]; }

  // Adds an input for each array among the operands, and takes the largest array of the result as `result`.
  void take_arrays() {
    constexpr size_t kMaxArrays = 100'000;
    for (const Instruction::Operand& operand : instruction_.operands) {
      const Shape& shape = computation_.instructions[operand.instruction].shape;
      require(work_.inputs.size() + shape.leaf_count <= kMaxArrays,
              "its operands pass the limit of 100,000 arrays");
      has_tuples_ = has_tuples_ || shape.is_tuple;
      for (const Shape* leaf : shape.leaves()) work_.inputs.push_back({leaf->array});
    }
    const std::vector<const Shape*> results = instruction_.shape.leaves();
    if (results.empty()) return;
    work_.result =
        std::ranges::max(results, {}, [](const Shape* leaf) { return leaf->array.elements(); })->array;
    work_.other_result_bytes = -work_.result.bytes();
    for (const Shape* leaf : results) work_.other_result_bytes += leaf->array.bytes();
  }

  // Sets the kind of work, and checks the number of operands and that no tuple is out of place.
  void begin(Kind kind, size_t operands, bool allows_more = false) {
    work_.kind = kind;
    require(!has_tuples_, "an operand is a tuple");
    require(!instruction_.shape.is_tuple || kind == Kind::kReduce || kind == Kind::kScatter,
            "its result is a tuple");
    require(work_.inputs.size() == operands || (allows_more && work_.inputs.size() > operands),
            fmt::format("it needs {}{} operands, and has {}", allows_more ? "at least " : "", operands,
                        work_.inputs.size()));
  }

  [[nodiscard]] std::string attribute(const std::string& key) const {
    const auto found = instruction_.attributes.find(key);
    return found != instruction_.attributes.end() ? found->second : "";
  }

  // Parses an attribute as a list of non-negative integers. The list is empty if the attribute is absent.
  [[nodiscard]] std::vector<int64_t> numbers(const std::string& key) const {
    const std::string text = attribute(key);
    std::string_view inner = text;
    if (inner.starts_with('{')) inner = trimmed(inner.substr(1, inner.size() - 2));
    std::vector<int64_t> all;
    if (inner.empty()) return all;
    for (const std::string_view item : split(inner, ',')) {
      all.push_back(parse_number<int64_t>(trimmed(item)).value_or(-1));
      require(all.back() >= 0, fmt::format("{}={:.60} is no list of whole numbers", key, text));
    }
    return all;
  }

  // Parses an attribute as a list of distinct dimensions of the array `of`.
  [[nodiscard]] std::vector<size_t> dimensions(const std::string& key, const Array& of) const {
    std::vector<size_t> all;
    for (const int64_t number : numbers(key)) {
      const auto dimension = static_cast<size_t>(number);
      require(dimension < of.rank(),
              fmt::format("{} names dimension {}, which {} lacks", key, number, of.text()));
      require(std::ranges::count(all, dimension) == 0,
              fmt::format("{} names dimension {} twice", key, number));
      all.push_back(dimension);
    }
    return all;
  }

  void require_result(const std::vector<int64_t>& sizes) const {
    require(sizes == work_.result.sizes,
            fmt::format("its operands give [{}], and not {}", fmt::join(sizes, ","), work_.result.text()));
  }

  // Ties an operand to the result's layout, dimension for dimension.
  void follow(Work::Input& operand) const {
    require(operand.array.rank() == work_.result.rank(),
            fmt::format("{} and {} differ in rank", operand.array.text(), work_.result.text()));
    operand.relation = Relation::kFollows;
    operand.source.resize(operand.array.rank());
    std::iota(operand.source.begin(), operand.source.end(), size_t{0});
  }

  void elementwise(size_t operands) {
    begin(Kind::kElementwise, operands);
    for (Work::Input& each : work_.inputs) {
      if (each.array.rank() == 0) continue;
      require_result(each.array.sizes);
      follow(each);
    }
  }

  void broadcast() {
    begin(Kind::kBroadcast, 1);
    const std::vector<size_t> targets = dimensions("dimensions", work_.result);
    require(targets.size() == input(0).array.rank(), "dimensions must name one for each of the operand's");
    input(0).relation = Relation::kFollows;
    input(0).source.assign(work_.result.rank(), kNowhere);
    for (size_t dimension = 0; dimension < targets.size(); ++dimension) {
      const int64_t size = input(0).array.sizes[dimension];
      require(
          size == 1 || size == work_.result.sizes[targets[dimension]],
          fmt::format("{} does not fit those dimensions of {}", input(0).array.text(), work_.result.text()));
      input(0).source[targets[dimension]] = dimension;
    }
  }

  // Handles a transpose, or a copy, which is a transpose by the identity permutation.
  void transpose() {
    begin(Kind::kNone, 1);
    Work::Input& operand = input(0);
    follow(operand);
    operand.relation = Relation::kTransposes;
    if (work_.opcode == "transpose") operand.source = dimensions("dimensions", operand.array);
    std::vector<int64_t> sizes;
    sizes.reserve(operand.source.size());
    for (const size_t dimension : operand.source) sizes.push_back(operand.array.sizes[dimension]);
    require_result(sizes);
  }

  // Returns whether a bitcast, in its written layouts, is equivalent to a reshape.
  [[nodiscard]] bool is_plain_reshape() const {
    if (instruction_.operands.size() != 1 || has_tuples_ || instruction_.shape.is_tuple) return false;
    const Shape& from = computation_.instructions[instruction_.operands[0].instruction].shape;
    const Shape& to = instruction_.shape;
    return from.array.type == to.array.type && from.array.elements() == to.array.elements() &&
           is_same_sequence(from.array, from.order, to.array, to.order);
  }

  // The operands of a reduction are the arrays to reduce, followed by an initial value for each.
  void reduce() {
    begin(Kind::kReduce, 2 * std::max<size_t>(instruction_.shape.leaf_count, 1));
    const Array& array = input(0).array;
    std::vector<Role> roles(array.rank(), Role::kRow);
    for (const size_t dimension : dimensions("dimensions", array)) roles[dimension] = Role::kDepth;
    std::vector<int64_t> kept;
    for (size_t dimension = 0; dimension < array.rank(); ++dimension) {
      if (roles[dimension] == Role::kRow) kept.push_back(array.sizes[dimension]);
    }
    require_result(kept);
    for (size_t index = 0; index < work_.inputs.size() / 2; ++index) {
      require(input(index).array.sizes == array.sizes, "its operands differ in shape");
      input(index).relation = Relation::kIsRead;
      input(index).roles = roles;
    }
  }

  void begin_contraction() {
    begin(Kind::kContraction, 2);
    input(0).relation = input(1).relation = Relation::kIsRead;
    work_.product.is_precise = attribute("operand_precision").find("highest") != std::string::npos;
  }

  // Returns the product of the sizes of the dimensions that have this role.
  static double extent(const Array& array, const std::vector<Role>& roles, Role role) {
    double product = 1;
    for (size_t dimension = 0; dimension < array.rank(); ++dimension)
      product *= roles[dimension] == role ? static_cast<double>(array.sizes[dimension]) : 1;
    return product;
  }

  // Gives each dimension of a dot its role, and derives the matrix product from those.
  void dot() {
    begin_contraction();
    std::array<std::map<Role, std::vector<int64_t>>, 2> sizes;
    for (const size_t side : {size_t{0}, size_t{1}}) {
      const std::string name = side == 0 ? "lhs" : "rhs";
      const Role own = side == 0 ? Role::kRow : Role::kColumn;
      Work::Input& operand = input(side);
      operand.roles.assign(operand.array.rank(), own);
      for (const auto& [key, role] :
           {std::pair{"_batch_dims", Role::kBatch}, {"_contracting_dims", Role::kDepth}}) {
        for (const size_t dimension : dimensions(name + key, operand.array)) {
          require(operand.roles[dimension] == own, "a batch dimension is contracted");
          operand.roles[dimension] = role;
          sizes[side][role].push_back(operand.array.sizes[dimension]);
        }
      }
    }
    require(sizes[0] == sizes[1], "its operands differ in their batch or contracting dimensions");

    // The result has the batch dimensions, then the free ones of the left operand, then those of the right.
    std::vector<int64_t> result = sizes[0][Role::kBatch];
    work_.roles.assign(result.size(), Role::kBatch);
    for (const Work::Input& operand : work_.inputs) {
      for (size_t dimension = 0; dimension < operand.array.rank(); ++dimension) {
        if (operand.roles[dimension] != Role::kRow && operand.roles[dimension] != Role::kColumn) continue;
        result.push_back(operand.array.sizes[dimension]);
        work_.roles.push_back(operand.roles[dimension]);
      }
    }
    require_result(result);

    work_.product.batches = extent(work_.result, work_.roles, Role::kBatch);
    work_.product.rows = extent(work_.result, work_.roles, Role::kRow);
    work_.product.columns = extent(work_.result, work_.roles, Role::kColumn);
    work_.product.depth = extent(input(0).array, input(0).roles, Role::kDepth);
  }

  // Returns the roles for one part of a convolution's dim_labels. The two `letters` label the dimensions with
  // the roles `first` and `second`, and digits label the spatial ones.
  [[nodiscard]] std::vector<Role> roles_by(std::string_view labels, const Array& array,
                                           std::string_view letters, Role first, Role second) const {
    const std::string expected =
        (std::string(letters) + "0123456789").substr(0, std::max<size_t>(array.rank(), 2));
    require(labels.size() == array.rank() && std::ranges::is_permutation(labels, expected),
            fmt::format("dim_labels has '{:.40}' for {}", labels, array.text()));
    std::vector<Role> roles;
    for (const char label : labels)
      roles.push_back(label == letters[0] ? first : label == letters[1] ? second : Role::kWindow);
    return roles;
  }

  // Models a convolution as the matrix product that unfolding its windows (im2col) would give. Each group is
  // a batch.
  void convolution() {
    begin_contraction();
    const std::string labels = attribute("dim_labels");
    const size_t bar = labels.find('_');
    const size_t arrow = labels.find("->");
    require(bar < arrow && arrow != std::string::npos, "it needs dim_labels, such as b01f_01io->b01f");
    input(0).roles = roles_by(labels.substr(0, bar), input(0).array, "bf", Role::kRow, Role::kDepth);
    input(1).roles =
        roles_by(labels.substr(bar + 1, arrow - bar - 1), input(1).array, "io", Role::kDepth, Role::kColumn);
    work_.roles = roles_by(labels.substr(arrow + 2), work_.result, "bf", Role::kRow, Role::kColumn);

    Work::Product& product = work_.product;
    for (const char* key : {"feature_group_count", "batch_group_count"}) {
      const std::vector<int64_t> groups = numbers(key);
      if (!groups.empty()) product.batches *= static_cast<double>(std::max<int64_t>(groups[0], 1));
    }
    product.rows =
        extent(work_.result, work_.roles, Role::kRow) * extent(work_.result, work_.roles, Role::kWindow);
    product.columns = extent(work_.result, work_.roles, Role::kColumn) / product.batches;
    product.depth = extent(input(1).array, input(1).roles, Role::kDepth) *
                    extent(input(1).array, input(1).roles, Role::kWindow);
  }

  // Handles a slice, where `arrays` is 1, or a dynamic-update-slice, where it is 2.
  void slice(size_t arrays) {
    begin(arrays == 1 ? Kind::kSlice : Kind::kUpdateSlice, arrays, true);
    for (size_t index = 0; index < arrays; ++index) follow(input(index));
    if (arrays == 2) require_result(input(0).array.sizes);
    const Array& part = arrays == 1 ? work_.result : input(1).array;
    look_up(part.sizes, part.elements());
  }

  // Records an access to `elements` elements of the first input, in slices with the dimensions `sizes`.
  void look_up(const std::vector<int64_t>& sizes, int64_t elements) {
    const Array& table = input(0).array;
    require(std::ranges::equal(sizes, table.sizes, std::less_equal()),
            fmt::format("a slice of [{:.100}] does not fit {}", fmt::to_string(fmt::join(sizes, ",")),
                        table.text()));
    const int64_t each = std::reduce(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
    work_.lookup = {elements / std::max<int64_t>(each, 1), sizes, attribute("indices_are_sorted") == "true"};
  }

  void gather() {
    begin(Kind::kGather, 2);
    input(0).relation = Relation::kIsRead;
    look_up(numbers("slice_sizes"), work_.result.elements());
  }

  // The operands of a scatter are the tables, the indices, and an update for each table.
  void scatter() {
    const size_t tables = std::max<size_t>(instruction_.shape.leaf_count, 1);
    begin(Kind::kScatter, 2 * tables + 1);
    const Array& updates = input(tables + 1).array;
    for (size_t index = 0; index < tables; ++index) {
      require_result(input(index).array.sizes);
      require(input(tables + 1 + index).array.sizes == updates.sizes, "its updates differ in shape");
      follow(input(index));
      input(tables + 1 + index).relation = Relation::kIsRead;
    }

    // A slice has size 1 in inserted and batching dimensions, and the update window's sizes in the others.
    std::vector<int64_t> sizes(work_.result.rank(), -1);
    for (const char* key : {"inserted_window_dims", "input_batching_dims"}) {
      for (const size_t dimension : dimensions(key, work_.result)) sizes[dimension] = 1;
    }
    const std::vector<size_t> window = dimensions("update_window_dims", updates);
    require(std::ranges::count(sizes, -1) == std::ssize(window),
            "update_window_dims and inserted_window_dims do not add up to the operand's dimensions");
    for (const size_t dimension : window) *std::ranges::find(sizes, -1) = updates.sizes[dimension];
    look_up(sizes, updates.elements());
  }

  const Instruction& instruction_;
  const Computation& computation_;
  const std::string& file_;
  Work work_;
  bool has_tuples_ = false;
};

std::string letters_of(const std::vector<Role>& roles) {
  std::string letters;
  for (const Role role : roles) letters += static_cast<char>('a' + static_cast<int>(role));
  return letters;
}

}  // namespace

std::string Work::signature() const {
  std::string text = fmt::format(
      "{} {} {} {} {:d}{:d} {} {} {} {} {:d} {}x{} {:d}", opcode, result.text(), other_result_bytes,
      letters_of(roles), writes_memory, may_overwrite, product.batches, product.rows, product.columns,
      product.depth, product.is_precise, lookup.count, fmt::join(lookup.sizes, ","), lookup.is_sorted);
  for (const Input& input : inputs) {
    text += fmt::format("; {} {} {} {} {:d}{:d}", input.array.text(), static_cast<int>(input.relation),
                        fmt::join(input.source, ","), letters_of(input.roles), input.is_in_memory,
                        input.is_splat);
  }
  return text;
}

Work work_of(const Instruction& instruction, const Computation& computation, const std::string& file) {
  return WorkReader(instruction, computation, file).read();
}

}  // namespace tunefarm::hlo
