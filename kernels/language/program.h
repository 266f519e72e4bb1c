#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/language/operations.h"

// Statements over scalars, vectors and matrices, with every shape known. docs/statements.md has the language.
namespace tunefarm::kernels {

// A product of a whole number and sizes.
struct Extent {
  int64_t factor = 1;
  std::vector<std::string> sizes;  // sorted

  bool operator==(const Extent&) const = default;
  [[nodiscard]] Extent operator*(const Extent& other) const;
  // "2 * m * n", each name with `suffix`.
  [[nodiscard]] std::string text(const std::string& suffix = "") const;
};

// A scalar has no extents, and a batch of matrices three.
using Shape = std::vector<Extent>;
// "a vector [n]"
std::string describe(const Shape& shape);

struct Operand {
  std::string name;
  Shape shape;
  bool is_half = false;
  bool is_column_major = false;
  std::optional<Extent> leading;  // elements from one row, or column, to the next
  std::optional<Extent> stride;   // from one element of a vector, or matrix of a batch, to the next
  std::optional<Extent> offset;

  bool is_input = false;  // it is read before it is written
  bool is_written = false;
  bool is_temporary = false;

  [[nodiscard]] bool is_passed_by_value() const { return shape.empty() && !is_written; }
  // The slowest first.
  [[nodiscard]] Shape extents_in_memory() const;
  // The elements between neighbours along each of those.
  [[nodiscard]] Shape steps_in_memory() const;
};

enum class Fold : uint8_t { kSum, kMin, kMax };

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
  const Operation* operation = nullptr;
  std::string name;
  double number = 0;
  Fold fold = Fold::kSum;
  size_t depth = 0;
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

  // Null where there is none.
  [[nodiscard]] const Operand* find(const std::string& name) const;
};

// `shapes` declares the vectors and matrices: "x[n], A[m, k] half". Throws InputError, with a caret under the
// place.
Program parse_program(const std::string& statements, const std::string& shapes);

}  // namespace tunefarm::kernels
