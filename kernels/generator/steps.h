#pragma once

#include <array>

#include "kernels/language/program.h"

// The generator's intermediate representation: a program as loops over elements, with all transpositions and
// repetitions turned into indices.
namespace tunefarm::kernels {

// A loop of a step. kColumn is the result's fastest-varying axis in memory, and the only axis of a vector.
// kDepth is the axis that products and row reductions reduce over.
enum class Axis : uint8_t { kBatch, kRow, kColumn, kDepth };

// A subscript, which is the loop variable of an axis.
struct Index {
  Axis axis;
  std::vector<Extent> wraps;  // the variable is taken modulo each in turn, for repmat

  bool operator==(const Index&) const = default;
};

// An access to one element of an operand.
struct Element {
  std::string operand;
  std::vector<Index> indices;  // in memory order, the slowest-varying first

  bool operator==(const Element&) const = default;
  // Returns whether the depth is the fastest-varying axis. It must not be called for a scalar.
  [[nodiscard]] bool is_deep() const { return indices.back().axis == Axis::kDepth; }
};

// A scalar expression, evaluated at one point of a step's loops.
struct Term {
  enum class Kind : uint8_t {
    kElement,
    kNumber,
    kSize,  // the size whose name is in element.operand
    kApply,
    kSquare,
    kOnDiagonal,    // its child where the element's two indices are equal, else 0
    kScaledTarget,  // a scalar times the step's own target, which is not read where the scalar is 0
    kResult,        // the result of the step's reduction with the index `number`
  };

  Kind kind;
  Element element;
  std::vector<Term> children;
  const Operation* operation = nullptr;
  double number = 0;

  bool operator==(const Term&) const = default;
  // Calls `visit` on the term and all its descendants, in pre-order.
  template <class Self, class Visit>
  static void each(Self& term, const Visit& visit) {
    visit(term);
    for (auto& child : term.children) each(child, visit);
  }
  // Returns the elements that the term reads, as pointers into the term.
  [[nodiscard]] std::vector<const Element*> elements() const;
};

// One loop nest, which assigns `value` to each element of `target`. The value may use the results of the
// step's reductions.
struct Step {
  enum class Kind : uint8_t {
    kMap,    // elementwise, with no reduction
    kTotal,  // a scalar; its reductions run over batch, rows and columns
    kRows,   // a vector or a batch of them; its reductions run over the depth, which is contiguous in memory
    kColumns,  // the same, where the depth is strided in memory
    kProduct,  // one sum of products of two elements: the rows' operand first, then the columns'
    // Only packing makes these. The loops are those of a matrix, and reductions run over the columns. The
    // target is the matrix's element, or the row's.
    kOnePass,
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
  std::string text;               // the statement that it comes from

  [[nodiscard]] const Extent& extent(Axis axis) const { return extents.at(static_cast<size_t>(axis)); }
  // Returns the product of the batch, row and column extents, without the depth.
  [[nodiscard]] Extent volume() const {
    return extent(Axis::kBatch) * extent(Axis::kRow) * extent(Axis::kColumn);
  }
  [[nodiscard]] std::vector<const Element*> read_in_reductions() const;
  // Returns the elements that its value and its reductions read.
  [[nodiscard]] std::vector<const Element*> read() const;
  // Calls `visit` on each term of its value and of its reductions.
  template <class Self, class Visit>
  static void each_term(Self& step, const Visit& visit) {
    Term::each(step.value, visit);
    for (auto& reduction : step.reductions) Term::each(reduction.body, visit);
  }
};

// Returns whether two steps may be reordered, because neither reads or writes the other's target.
bool are_independent(const Step& one, const Step& other);

// Lowers a program to steps, in the order in which they must run. A subexpression that cannot be computed in
// place gets a step and a temporary, which is added to `program`. Throws InputError for too many temporaries.
std::vector<Step> steps_of(Program& program);

// Steps that are fused, and so share their kernel launches.
using Pack = std::vector<Step>;
// The most reductions in a pack, as each one occupies registers.
constexpr size_t kMaxReductions = 32;
// Groups steps into packs by greedy loop fusion, and returns the packs in the order in which they must run. A
// step joins the latest pack that can take it, and moves ahead only of steps that it is independent of.
std::vector<Pack> pack_steps(const std::vector<Step>& steps);

}  // namespace tunefarm::kernels
