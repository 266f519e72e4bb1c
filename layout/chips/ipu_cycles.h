#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// PopLibs' cycle estimates for one tile of a Graphcore Mk2 IPU. Operations are named by their HLO opcodes.
namespace tunefarm::layout::ipu {

constexpr int64_t kWorkers = 6;  // the worker threads that take turns on a tile
constexpr int64_t kSupervisorCycles = 11;

enum class Type : uint8_t { kFloat, kHalf, kInt };

// A vertex is the IPU's unit of computation: one operation on data that a tile holds.
struct Vertex {
  std::string_view operation;
  Type type = Type::kFloat;
  bool is_in_place = false;
  bool is_vectorized = true;  // requires data that is aligned to 64 bits
};

// A run of `count` rows of `length` elements each.
struct Rows {
  int64_t count;
  int64_t length;
};

// Returns the cycles of a loop that takes `cycles` for each vector of `width` elements.
int64_t loop(int64_t elements, int64_t width, int64_t cycles);
// Returns the cycles of the inner loop of an operation that has no specific estimate.
int64_t plain_inner_loop(const Vertex& vertex, int64_t elements, int64_t cycles, int64_t overhead);

// These estimates are in the tile's cycles, with the elements shared among its workers.
int64_t binary_1d(const Vertex& vertex, int64_t elements);
int64_t unary_1d(const Vertex& vertex, int64_t elements);
int64_t scalar_broadcast_1d(const Vertex& vertex, int64_t elements);
int64_t cast_1d(Type from, Type to, int64_t elements);
int64_t dynamic_slice_1d(int64_t element_bytes, int64_t row_elements, int64_t rows);

// These estimates are in one worker's cycles, each of which lasts kWorkers cycles of the tile.
int64_t binary_2d(const Vertex& vertex, std::span<const Rows> rows);
int64_t cast_2d(Type from, Type to, std::span<const Rows> rows);

// One tile's part of a gather or a scatter.
struct Slices {
  int64_t element_bytes;
  int64_t elements;  // in each slice
  int64_t offsets;
  int64_t in_range;  // the offsets that each worker has to process
  bool is_sorted = false;
  int64_t offsets_of_an_entry = 1;
};

// Returns the tile's cycles for a gather.
int64_t multi_slice(const Slices& slices);
// Returns the tile's cycles for a scatter, done as a scaled add whose scale has the precision of the data.
int64_t multi_update(const Slices& slices);

}  // namespace tunefarm::layout::ipu
