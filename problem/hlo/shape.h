#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/error.h"

namespace tunefarm::hlo {

class Scanner;

// Dimensions, minor to major.
using Order = std::vector<size_t>;

Order row_major(size_t rank);
// "{2,1,0}"
std::string to_text(const Order& order);
// The order of an operand whose dimension `source[d]` becomes the result's `d`. One that has no such
// dimension gives kNowhere.
constexpr size_t kNowhere = SIZE_MAX;
Order projected(const Order& result, const std::vector<size_t>& source);

struct Array {
  std::string type = "pred";
  int64_t bits = 8;
  std::vector<int64_t> sizes;

  [[nodiscard]] size_t rank() const { return sizes.size(); }
  [[nodiscard]] int64_t elements() const;
  [[nodiscard]] double element_bytes() const { return static_cast<double>(bits) / 8; }
  [[nodiscard]] double bytes() const { return static_cast<double>(elements()) * element_bytes(); }
  // "f32[2,4]"
  [[nodiscard]] std::string text() const;
};

// Whether untiled memory holds the elements of both in the same sequence, where one is a reshape of the
// other.
bool is_same_sequence(const Array& one, const Order& its, const Array& other, const Order& others);

// Of a module's text.
struct Span {
  size_t begin = 0;
  size_t end = 0;
};

// An array or a tuple, as it is written.
struct Shape {
  bool is_tuple = false;
  std::vector<Shape> parts;
  size_t first_leaf = 0;  // among those of the tuple that holds it
  size_t leaf_count = 1;

  Array array;
  Order order;  // row-major where none is written
  Span sizes_text;
  Span layout_text;    // empty where none is written
  std::string traits;  // what follows its order, but for its tiles: a memory space, an element's size

  // Its arrays, depth first.
  [[nodiscard]] std::vector<const Shape*> leaves() const;
  // In all but layouts.
  [[nodiscard]] bool is_like(const Shape& other) const;
  [[nodiscard]] std::string text() const;
};

// These throw InputError.
Shape read_shape(Scanner& in);
Shape parse_shape(const std::string& text, const Place& place);

}  // namespace tunefarm::hlo
