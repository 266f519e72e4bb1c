#include "layout/chips/ipu_cycles.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "layout/padding.h"

namespace tunefarm::layout::ipu {
namespace {

// The throughput of an inner loop: `cycles` for every `elements` elements.
struct Pace {
  int64_t cycles = 0;
  int64_t elements = 1;
  int64_t cycles_in_place = cycles;
};
// An operation's throughputs, indexed by Type. PopLibs gives no estimate for some types.
struct Paces {
  std::string_view operation;
  std::array<std::optional<Pace>, 3> by_type;
  std::array<std::optional<Pace>, 3> with_a_scalar{};
};

constexpr auto kPaces = std::to_array<Paces>({
    {"add", {Pace{3, 2}, Pace{3, 4}, Pace{7, 1}}, {Pace{2, 2}, Pace{2, 4}}},
    {"divide", {Pace{10, 2}, Pace{21, 4}, Pace{277, 1}}, {Pace{6, 2}, Pace{8, 2}}},
    {"maximum", {Pace{3, 2, 4}, Pace{4, 4}, Pace{7, 1}}, {Pace{3, 2}, Pace{3, 4}}},
    {"compare", {Pace{14, 4}, Pace{9, 4}, Pace{22, 4}}, {Pace{12, 4}, Pace{8, 4}}},
    {"exponential", {Pace{6, 2}, Pace{4, 4}}},
    {"sqrt", {Pace{10, 2}, Pace{23, 4}}},
    {"tanh", {Pace{12, 2, 10}, Pace{4, 4, 2}}},
    {"negate", {Pace{2, 2, 3}, Pace{2, 4, 3}}},
});

int64_t width_of(Type type) { return type == Type::kHalf ? 4 : 2; }

int64_t share_of_a_worker(int64_t elements) { return pieces_of(elements, kWorkers); }

// Returns one worker's cycles for `elements` elements, from kPaces or else from the generic estimate.
int64_t inner_loop(Vertex vertex, int64_t elements, bool has_scalar = false) {
  constexpr int64_t kOverhead = 4;
  const auto* paces = std::ranges::find(kPaces, vertex.operation, &Paces::operation);
  const auto type = static_cast<size_t>(vertex.type);
  if (paces == kPaces.end() || !paces->by_type.at(type)) {
    vertex.is_vectorized = vertex.is_vectorized && vertex.is_in_place;
    return plain_inner_loop(vertex, elements, 1, kOverhead);
  }
  const Pace& usual = *paces->by_type.at(type);
  const Pace pace = has_scalar ? paces->with_a_scalar.at(type).value_or(usual) : usual;
  return (vertex.is_in_place ? pace.cycles_in_place : pace.cycles) *
         pieces_of(elements, vertex.is_vectorized ? pace.elements : 1);
}

int64_t cast_loop(Type from, Type to, int64_t elements) {
  const bool is_between_reals = from != to && from != Type::kInt && to != Type::kInt;
  const uint64_t width = !is_between_reals ? 1 : to == Type::kHalf ? 4 : 2;
  const auto count = static_cast<uint64_t>(elements);
  return 19 + (width == 2 ? 1 : 2) * static_cast<int64_t>(count / width) + std::countr_zero(width) +
         2 * std::popcount(count % width);
}

// Returns the cycles of the binary search for a tile's range among sorted offsets.
int64_t search_cycles(const Slices& slices) {
  const auto steps =
      static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(std::max<int64_t>(slices.offsets, 1) - 1)));
  return 20 * steps + 15 * slices.offsets_of_an_entry + 9;
}

}  // namespace

int64_t loop(int64_t elements, int64_t width, int64_t cycles) {
  return cycles * (elements + width - 1) / width;
}

int64_t plain_inner_loop(const Vertex& vertex, int64_t elements, int64_t cycles, int64_t overhead) {
  return loop(elements, vertex.is_vectorized ? width_of(vertex.type) : 1, cycles + overhead);
}

int64_t binary_1d(const Vertex& vertex, int64_t elements) {
  const int64_t start = vertex.is_in_place ? 58 : vertex.type == Type::kFloat ? 29 : 26;
  return kSupervisorCycles + kWorkers * (start + inner_loop(vertex, share_of_a_worker(elements)));
}

int64_t unary_1d(const Vertex& vertex, int64_t elements) {
  const int64_t start = vertex.is_in_place ? 55 : vertex.operation == "exponential" ? 33 : 17;
  return 20 + kWorkers * (start + inner_loop(vertex, share_of_a_worker(elements)));
}

int64_t scalar_broadcast_1d(const Vertex& vertex, int64_t elements) {
  return kSupervisorCycles + kWorkers * (20 + inner_loop(vertex, share_of_a_worker(elements), true));
}

int64_t cast_1d(Type from, Type to, int64_t elements) {
  return 12 + kWorkers * (18 + cast_loop(from, to, share_of_a_worker(elements)));
}

int64_t dynamic_slice_1d(int64_t element_bytes, int64_t row_elements, int64_t rows) {
  const bool is_bytes = element_bytes == 1;
  const int64_t words =
      share_of_a_worker(element_bytes > 4 ? 2 * row_elements : row_elements) / (element_bytes > 2 ? 2 : 4);
  return 25 + kWorkers * ((is_bytes ? 76 : 39) + rows * ((is_bytes ? 72 : 24) + 2 * words));
}

int64_t binary_2d(const Vertex& vertex, std::span<const Rows> rows) {
  int64_t cycles = vertex.is_in_place ? 20 : 5;
  for (const auto& [count, length] : rows) cycles += count * inner_loop(vertex, length);
  return cycles;
}

int64_t cast_2d(Type from, Type to, std::span<const Rows> rows) {
  int64_t cycles = 5;
  for (const auto& [count, length] : rows) cycles += count * (11 + cast_loop(from, to, length));
  return cycles;
}

int64_t multi_slice(const Slices& slices) {
  const int64_t copying =
      slices.element_bytes == 1 ? 3 * pieces_of(slices.elements, 4) : 2 * pieces_of(slices.elements, 2);
  const int64_t skipping =
      slices.is_sorted ? search_cycles(slices) + 20 : 8 * (slices.offsets - slices.in_range);
  return kWorkers * (30 + slices.in_range * (19 + copying) + skipping);
}

int64_t multi_update(const Slices& slices) {
  const bool is_half = slices.element_bytes <= 2;
  const int64_t elements = slices.elements;
  const int64_t fast = is_half ? (elements == 4 ? 9 : 0) : elements == 2 ? 8 : elements == 4 ? 16 : 0;
  const int64_t usual =
      !is_half ? 11 + 3 * (elements - 1) : 13 + (elements % 2 != 0 ? 20 * elements : 3 * (elements / 2 - 1));
  const int64_t start = (is_half ? 33 + 4 : 32 + 6) - (fast > 0 ? 1 : 0);
  const int64_t skipping =
      slices.is_sorted ? search_cycles(slices) + 15 : 5 * (slices.offsets - slices.in_range);
  return kWorkers * (start + (fast > 0 ? fast : usual) * slices.in_range + skipping);
}

}  // namespace tunefarm::layout::ipu
