#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// PopLibs' cycle estimates for one tile of a Mk2. Operations have their names in HLO.
namespace tunefarm::layout::ipu {

constexpr int64_t kWorkers = 6;
constexpr int64_t kSupervisorCycles = 11;

enum class Type : uint8_t { kFloat, kHalf, kInt };

struct Vertex {
  std::string_view operation;
  Type type = Type::kFloat;
  bool is_in_place = false;
  bool is_vectorized = true;  // which needs its data to begin at a 64-bit word
};

struct Rows {
  int64_t count;
  int64_t length;
};

// `cycles` for each vector of `width` elements.
int64_t loop(int64_t elements, int64_t width, int64_t cycles);
// For an operation that has no pace of its own.
int64_t plain_inner_loop(const Vertex& vertex, int64_t elements, int64_t cycles, int64_t overhead);

// These are in the tile's cycles.
int64_t binary_1d(const Vertex& vertex, int64_t elements);
int64_t unary_1d(const Vertex& vertex, int64_t elements);
int64_t scalar_broadcast_1d(const Vertex& vertex, int64_t elements);
int64_t cast_1d(Type from, Type to, int64_t elements);
int64_t dynamic_slice_1d(int64_t element_bytes, int64_t row_elements, int64_t rows);

// These are in one worker's.
int64_t binary_2d(const Vertex& vertex, std::span<const Rows> rows);
int64_t cast_2d(Type from, Type to, std::span<const Rows> rows);

struct Slices {
  int64_t element_bytes;
  int64_t elements;  // of each
  int64_t offsets;
  int64_t in_range;  // for each worker
  bool is_sorted = false;
  int64_t offsets_of_an_entry = 1;
};

int64_t multi_slice(const Slices& slices);
// A scaled add, whose scale is as precise as the data.
int64_t multi_update(const Slices& slices);

}  // namespace tunefarm::layout::ipu
