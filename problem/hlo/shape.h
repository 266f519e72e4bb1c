#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/error.h"

namespace tunefarm::hlo {

class Scanner;

// A layout: the indices of an array's dimensions, from minor to major.
using Order = std::vector<size_t>;

Order row_major(size_t rank);
// Formats an order as HLO does, such as "{2,1,0}".
std::string to_text(const Order& order);
// Stands for an index that does not exist.
constexpr size_t kNowhere = SIZE_MAX;
// Returns the order of an operand that corresponds to the order of a result. The operand's dimension
// `source[d]` becomes the result's dimension `d`; `source[d]` is kNowhere if the operand has none for it.
Order projected(const Order& result, const std::vector<size_t>& source);

// An array's element type and dimensions, without a layout.
struct Array {
  std::string type = "pred";
  int64_t bits = 8;  // per element
  std::vector<int64_t> sizes;

  [[nodiscard]] size_t rank() const { return sizes.size(); }
  [[nodiscard]] int64_t elements() const;
  [[nodiscard]] double element_bytes() const { return static_cast<double>(bits) / 8; }
  [[nodiscard]] double bytes() const { return static_cast<double>(elements()) * element_bytes(); }
  // Formats it as HLO does, such as "f32[2,4]".
  [[nodiscard]] std::string text() const;
};

// Returns whether two arrays, of which one is a reshape of the other, hold their elements in the same
// sequence in untiled memory. If so, the reshape moves no data.
bool is_same_sequence(const Array& one, const Order& its, const Array& other, const Order& others);

// A half-open range of offsets in a module's text.
struct Span {
  size_t begin = 0;
  size_t end = 0;
};

// An array or a tuple, as it is written.
struct Shape {
  bool is_tuple = false;
  std::vector<Shape> parts;
  size_t first_leaf = 0;  // the index of its first array among those of the enclosing tuple
  size_t leaf_count = 1;

  Array array;
  Order order;  // row-major where none is written
  Span sizes_text;
  Span layout_text;    // empty where none is written
  std::string traits;  // the layout's suffix without its tiles, such as a memory space or an element size

  // Returns its arrays, depth first.
  [[nodiscard]] std::vector<const Shape*> leaves() const;
  // Returns whether the shapes are equal apart from their layouts.
  [[nodiscard]] bool is_like(const Shape& other) const;
  [[nodiscard]] std::string text() const;
};

// These read a shape from a scanner, and from a text that holds nothing else. They throw InputError.
Shape read_shape(Scanner& in);
Shape parse_shape(const std::string& text, const Place& place);

}  // namespace tunefarm::hlo
