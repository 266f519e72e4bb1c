#pragma once

#include <array>

#include "kernels/language/program.h"

// A program as loops over elements, with all its transpositions and repetitions turned into indices.
namespace tunefarm::kernels {

// A result's columns lie next to each other in memory, and a vector has only columns. Rows of products are
// folded along the depth.
enum class Axis : uint8_t { kBatch, kRow, kColumn, kDepth };

struct Index {
  Axis axis;
  std::vector<Extent> wraps;  // it is taken modulo each in turn

  bool operator==(const Index&) const = default;
};

struct Element {
  std::string operand;
  std::vector<Index> indices;  // the slowest in memory first

  bool operator==(const Element&) const = default;
  // It lies in memory along the depth. Not for a scalar.
  [[nodiscard]] bool is_deep() const { return indices.back().axis == Axis::kDepth; }
};

struct Term {
  enum class Kind : uint8_t {
    kElement,
    kNumber,
    kSize,  // named as the element's operand
    kApply,
    kSquare,
    kOnDiagonal,    // its child where the element's two indices are equal, else 0
    kScaledTarget,  // a scalar times the step's own target, which is not read where the scalar is 0
    kResult,        // of the step's reduction with this number
  };

  Kind kind;
  Element element;
  std::vector<Term> children;
  const Operation* operation = nullptr;
  double number = 0;

  template <class Self, class Visit>
  static void each(Self& term, const Visit& visit) {
    visit(term);
    for (auto& child : term.children) each(child, visit);
  }
  [[nodiscard]] std::vector<const Element*> elements() const;
};

struct Step {
  enum class Kind : uint8_t {
    kMap,      // element by element
    kTotal,    // a scalar; its reductions go over batch, rows and columns
    kRows,     // a vector; its reductions go over the depth, along memory
    kColumns,  // the same across memory
    kProduct,  // one reduction, over the product of two elements: of the rows' operand, and of the columns'
  };
  struct Reduction {
    Fold fold;
    Term body;
  };

  Kind kind = Kind::kMap;
  Element target;
  Term value{Term::Kind::kNumber};
  std::vector<Reduction> reductions;
  std::array<Extent, 4> extents;  // by axis
  std::string text;               // of its statement

  [[nodiscard]] const Extent& extent(Axis axis) const { return extents.at(static_cast<size_t>(axis)); }
  // Without the depth.
  [[nodiscard]] Extent volume() const {
    return extent(Axis::kBatch) * extent(Axis::kRow) * extent(Axis::kColumn);
  }
  [[nodiscard]] std::vector<const Element*> read_in_reductions() const;
};

// In the order in which they must run. What cannot be worked out where it stands gets a temporary, which is
// added to the program.
std::vector<Step> steps_of(Program& program);

// Steps that share their launches.
using Pack = std::vector<Step>;
std::vector<Pack> pack_steps(const std::vector<Step>& steps);

}  // namespace tunefarm::kernels
