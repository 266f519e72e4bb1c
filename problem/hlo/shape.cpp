#include "problem/hlo/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "common/names.h"
#include "problem/hlo/scanner.h"

namespace tunefarm::hlo {
namespace {

constexpr size_t kMaxRank = 32;
constexpr size_t kMaxTupleDepth = 32;
constexpr int64_t kMaxElements = int64_t{1} << 48;

int64_t bits_of(const std::string& type, const Scanner& in) {
  static const std::map<std::string, int64_t> known{
      {"pred", 8}, {"s1", 1},   {"s2", 2},    {"s4", 4},     {"s8", 8},    {"s16", 16},
      {"s32", 32}, {"s64", 64}, {"u1", 1},    {"u2", 2},     {"u4", 4},    {"u8", 8},
      {"u16", 16}, {"u32", 32}, {"u64", 64},  {"f16", 16},   {"f32", 32},  {"bf16", 16},
      {"f64", 64}, {"c64", 64}, {"token", 8}, {"c128", 128}, {"opaque", 8}};
  if (type.starts_with("f8e") || type.starts_with("f6e")) return 8;
  if (type.starts_with("f4e")) return 4;
  if (const auto found = known.find(type); found != known.end()) return found->second;
  in.fail(unknown_name("element type", type.substr(0, 40), keys_of(known)));
}

// Reads an array's dimensions, such as "[2,4]". A dynamic size, "<=4", counts as its bound.
void read_sizes(Scanner& in, Array& array) {
  in.expect("[");
  if (in.accept("]")) return;
  int64_t elements = 1;
  do {
    if (in.accept("?")) in.fail("a size without a bound cannot be tuned; dump the module with static shapes");
    in.accept("<=");
    const int64_t size = array.sizes.emplace_back(in.number("a size"));
    if (size > kMaxElements / elements) in.fail("the shape passes the limit of 2**48 elements");
    if (array.rank() > kMaxRank)
      in.fail(fmt::format("the shape passes the limit of {} dimensions", kMaxRank));
    elements *= std::max<int64_t>(size, 1);
  } while (in.accept(","));
  in.expect("]");
}

// Reads what follows the colon of a layout, and returns it without the tiles: "T(8,128)(2,1)S(1)" gives
// "S(1)".
std::string read_traits(Scanner& in) {
  std::string traits;
  while (!in.sees("}")) {
    std::string trait = in.accept("#")   ? "#"
                        : in.accept("*") ? "*"
                                         : in.name("a tile such as T(8,128), or '}'");
    const bool is_tile = trait == "T";
    do {
      in.expect("(");
      trait.append("(").append(in.rest_of_group()).append(")");
      in.expect(")");
    } while (in.sees("("));
    if (!is_tile) traits += trait;
  }
  return traits;
}

// Reads an array's layout if one follows. Otherwise the array is row-major.
void read_layout(Scanner& in, Shape& shape) {
  const Order usual = row_major(shape.array.rank());
  shape.order = usual;
  shape.layout_text = {in.end_of_last(), in.end_of_last()};
  if (!in.sees_layout()) return;

  in.expect("{");
  shape.order.clear();
  if (!in.sees(":") && !in.sees("}")) {
    do {
      shape.order.push_back(static_cast<size_t>(in.number("a dimension")));
    } while (shape.order.size() <= kMaxRank && in.accept(","));
  }
  if (!std::ranges::is_permutation(shape.order, usual)) {
    in.fail(fmt::format("the layout {} does not name each dimension of {} once", to_text(shape.order),
                        shape.array.text()));
  }
  if (in.accept(":")) shape.traits = read_traits(in);
  in.expect("}");
  shape.layout_text.end = in.end_of_last();
}

// Reads an array or a tuple by recursive descent. `depth` is the number of enclosing tuples.
Shape read_nested(Scanner& in, size_t depth) {
  Shape shape;
  if (!in.accept("(")) {
    shape.sizes_text.begin = in.position();
    shape.array.type = in.name("a shape");
    if (!in.sees("["))
      in.fail(fmt::format("expected a shape, such as f32[2,4], not '{:.40}'", shape.array.type));
    shape.array.bits = bits_of(shape.array.type, in);
    read_sizes(in, shape.array);
    shape.sizes_text.end = in.end_of_last();
    read_layout(in, shape);
    return shape;
  }

  if (depth == kMaxTupleDepth) in.fail(fmt::format("tuples are nested past the limit of {}", kMaxTupleDepth));
  shape.is_tuple = true;
  shape.leaf_count = 0;
  if (in.accept(")")) return shape;
  do {
    Shape& part = shape.parts.emplace_back(read_nested(in, depth + 1));
    part.first_leaf = shape.leaf_count;
    shape.leaf_count += part.leaf_count;
  } while (in.accept(","));
  in.expect(")");
  return shape;
}

void collect_leaves(const Shape& shape, std::vector<const Shape*>& leaves) {
  if (!shape.is_tuple) leaves.push_back(&shape);
  for (const Shape& part : shape.parts) collect_leaves(part, leaves);
}

// Describes the sequence in which memory holds the elements, as pairs of a stride in row-major numbering and
// a length, from minor to major. Dimensions of size 1 are dropped and contiguous ones are coalesced, so that
// equal sequences have equal descriptions.
std::vector<std::pair<int64_t, int64_t>> stretches_of(const Array& array, const Order& order) {
  std::vector<std::pair<int64_t, int64_t>> stretches;
  for (const size_t dimension : order) {
    if (array.sizes[dimension] == 1) continue;
    const int64_t stride = std::reduce(array.sizes.begin() + static_cast<ptrdiff_t>(dimension) + 1,
                                       array.sizes.end(), int64_t{1}, std::multiplies());
    if (stretches.empty() || stretches.back().first * stretches.back().second != stride)
      stretches.emplace_back(stride, 1);
    stretches.back().second *= array.sizes[dimension];
  }
  return stretches;
}

}  // namespace

Order row_major(size_t rank) {
  Order order(rank);
  std::iota(order.rbegin(), order.rend(), size_t{0});
  return order;
}

std::string to_text(const Order& order) { return fmt::format("{{{}}}", fmt::join(order, ",")); }

Order projected(const Order& result, const std::vector<size_t>& source) {
  Order order;
  for (const size_t dimension : result) {
    if (source[dimension] != kNowhere) order.push_back(source[dimension]);
  }
  return order;
}

int64_t Array::elements() const {
  return std::reduce(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

std::string Array::text() const { return fmt::format("{}[{}]", type, fmt::join(sizes, ",")); }

bool is_same_sequence(const Array& one, const Order& its, const Array& other, const Order& others) {
  return one.elements() == 0 || stretches_of(one, its) == stretches_of(other, others);
}

std::vector<const Shape*> Shape::leaves() const {
  std::vector<const Shape*> all;
  collect_leaves(*this, all);
  return all;
}

bool Shape::is_like(const Shape& other) const {
  return is_tuple == other.is_tuple && array.type == other.array.type && array.sizes == other.array.sizes &&
         std::ranges::equal(parts, other.parts, &Shape::is_like);
}

std::string Shape::text() const {
  if (!is_tuple) return array.text();
  std::vector<std::string> texts;
  texts.reserve(parts.size());
  for (const Shape& part : parts) texts.push_back(part.text());
  return fmt::format("({})", fmt::join(texts, ", "));
}

Shape read_shape(Scanner& in) { return read_nested(in, 0); }

Shape parse_shape(const std::string& text, const Place& place) {
  Scanner in(text, place);
  Shape shape = read_shape(in);
  if (!in.is_at_end()) in.fail_expecting("nothing after the shape");
  return shape;
}

}  // namespace tunefarm::hlo
