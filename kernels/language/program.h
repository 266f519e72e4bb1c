#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "common/element.h"
#include "kernels/language/operations.h"

// The parsed form of statements over scalars, vectors and matrices, with every shape known.
// docs/statements.md describes the language.
namespace tunefarm::kernels {

// A symbolic length: the product of an integer and named sizes. The default is 1.
struct Extent {
  int64_t factor = 1;
  std::vector<std::string> sizes;  // sorted

  bool operator==(const Extent&) const = default;
  [[nodiscard]] Extent operator*(const Extent& other) const;
  // Returns text such as "2 * m * n", with `suffix` appended to each name.
  [[nodiscard]] std::string text(const std::string& suffix = "") const;
};

// The extents of a value: none for a scalar, one for a vector, two for a matrix and three for a batch.
using Shape = std::vector<Extent>;
// Returns text for messages, such as "a vector [n]".
std::string describe(const Shape& shape);

// The types that an operand may be stored in, besides the program's precision. The hashes in the names of
// stored problems depend on their order.
inline constexpr std::array kNarrowTypes{ElementType::kHalf, ElementType::kBfloat16, ElementType::kFloat8E4m3,
                                         ElementType::kFloat8E5m2};
// Returns the narrow type that a word in lower case names, such as "half" or "float8".
std::optional<ElementType> narrow_type_called(std::string_view word);

// A named scalar, vector, matrix or batch of matrices, with its memory layout and its use in the program.
struct Operand {
  std::string name;
  Shape shape;
  std::optional<ElementType> narrow_type;  // where it is not stored in the program's precision
  bool is_column_major = false;
  std::optional<Extent> leading;  // elements from one row (or column) to the next
  std::optional<Extent> stride;   // elements from one vector element, or matrix of a batch, to the next
  std::optional<Extent> offset;

  bool is_input = false;  // it is read before it is written
  bool is_written = false;
  bool is_temporary = false;

  [[nodiscard]] bool is_passed_by_value() const { return shape.empty() && !is_written; }
  // Returns the extents in memory order, the slowest-varying first.
  [[nodiscard]] Shape extents_in_memory() const;
  // Returns the stride, in elements, of each dimension of extents_in_memory().
  [[nodiscard]] Shape steps_in_memory() const;
};

// The operator of a reduction.
enum class Fold : uint8_t { kSum, kMin, kMax };

// Whether a vector, or each of a batch of vectors, meets a matrix as a row or as a column. kMixed is for a
// value that was computed from vectors that do not agree on it.
enum class Orientation : uint8_t { kNone, kRow, kColumn, kMixed };

// A node of a statement's expression tree, with the shape of its value. kApply is an elementwise operation.
// kAsRow and kAsColumn broadcast a vector to every row or column of a matrix. kDiagonalOf extracts a
// diagonal, and kWithDiagonal builds a diagonal matrix. kTotal reduces all elements, and kRowTotals each row.
struct Node {
  // clang-format off
  enum class Kind : uint8_t {
    kOperand, kNumber, kSize, kApply, kSquare,
    kTranspose, kRepeat, kAsRow, kAsColumn, kDiagonalOf, kWithDiagonal,
    kTotal, kRowTotals, kProduct,
  };
  // clang-format on

  Kind kind;
  Shape shape;
  std::vector<Node> children;
  const Operation* operation = nullptr;  // for kApply
  std::string name;                      // for kOperand and kSize
  double number = 0;                     // for kNumber
  Fold fold = Fold::kSum;                // for kTotal and kRowTotals
  size_t depth = 0;                      // the height of this subtree; 0 for a leaf

  bool operator==(const Node&) const = default;
  Orientation orientation = Orientation::kNone;
  bool is_orientation_stated = false;  // by as_row or as_col
};

struct Assignment {
  std::string target;
  Node value;
  std::string text;  // as it was written, on one line
};

struct Program {
  std::vector<Operand> operands;
  std::vector<std::string> sizes;  // in the order of their first mention
  std::vector<Assignment> assignments;

  // Returns the operand with this name, or null.
  [[nodiscard]] const Operand* find(const std::string& name) const;
};

// Parses the statements and checks their shapes. `shapes` declares the vectors and matrices, as in "x[n],
// A[m, k] half". Throws InputError, with a caret under the place of the mistake.
Program parse_program(const std::string& statements, const std::string& shapes);

}  // namespace tunefarm::kernels
