#include "kernels/language/typing.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tunefarm::kernels {
namespace {

using Form = Operation::Form;
using Kind = Node::Kind;

template <class... Nodes>
std::vector<Node> list_of(Nodes... nodes) {
  std::vector<Node> all;
  (all.push_back(std::move(nodes)), ...);
  return all;
}

// Makes an inner node, which must have at least one child, and limits the depth of the tree.
Node node_of(Kind kind, Shape shape, std::vector<Node> children) {
  constexpr size_t kMaxDepth = 64;
  Node node{kind, std::move(shape), std::move(children)};
  node.depth = 1 + std::ranges::max_element(node.children, {}, &Node::depth)->depth;
  if (node.depth > kMaxDepth)
    throw ShapeError(fmt::format("the statement is more than {} operations deep", kMaxDepth));
  return node;
}

void require_rank(const Node& node, size_t minimum, size_t maximum, std::string_view name,
                  const char* wanted) {
  if (node.shape.size() < minimum || node.shape.size() > maximum)
    throw ShapeError(fmt::format("{} takes {}, not {}", name, wanted, describe(node.shape)));
}

bool is_oriented(const Node& node) {
  return node.orientation == Orientation::kRow || node.orientation == Orientation::kColumn;
}

// Returns the shape of one row or column of a matrix. With `rank` 2 it is that of one from each matrix of a
// batch.
Shape line_of(const Shape& matrix, Orientation orientation, size_t rank) {
  Shape line{matrix.end()[orientation == Orientation::kRow ? -1 : -2]};
  if (rank == 2) line.insert(line.begin(), matrix[0]);
  return line;
}

// Repeats a vector, or a batch of vectors, as each row or column of a matrix or a batch.
Node spread(Node vector, Orientation orientation, const Shape& matrix) {
  Shape shape(matrix.end() - 1 - std::ssize(vector.shape), matrix.end());
  return node_of(orientation == Orientation::kRow ? Kind::kAsRow : Kind::kAsColumn, std::move(shape),
                 list_of(std::move(vector)));
}

// Returns `smaller` as it meets a value of a higher rank, or throws ShapeError with `mismatch`. A vector that
// has no orientation takes the one that its extent allows. One that has keeps it even where only the other
// would fit, so that a statement does not change its meaning when its matrices are square.
Node broadcast(Node smaller, const Shape& larger, const std::string& mismatch) {
  using enum Orientation;
  const auto fits = [&](Orientation way) {
    return smaller.shape == line_of(larger, way, smaller.shape.size());
  };
  if (is_oriented(smaller)) {
    const Orientation way = smaller.orientation;
    if (fits(way)) return spread(std::move(smaller), way, larger);
    const std::string advice = fmt::format("; the smaller one is a {}, and {} would turn it",
                                           way == kRow ? "row" : "column", way == kRow ? "as_col" : "as_row");
    throw ShapeError(mismatch + (fits(kRow) || fits(kColumn) ? advice : ""));
  }

  const bool fits_each_matrix = smaller.shape == Shape(larger.end() - 2, larger.end());
  if (fits_each_matrix && smaller.orientation == kNone) return smaller;
  const auto ways = std::ranges::count(std::array{fits(kRow), fits(kColumn), fits_each_matrix}, true);
  if (ways == 0) throw ShapeError(mismatch);
  if (ways > 1) {
    throw ShapeError(
        fmt::format("{} fits {} in more than one way; write as_row(x) if element [i, j] is to get x[j], or "
                    "as_col(x) for x[i]",
                    describe(smaller.shape), describe(larger)));
  }
  if (fits_each_matrix) return smaller;
  const Orientation way = fits(kRow) ? kRow : kColumn;
  return spread(std::move(smaller), way, larger);
}

// Gives two operands of an elementwise operation shapes that go together. A scalar goes with anything, and a
// matrix with each matrix of a batch.
void match_shapes(const Operation& operation, Node& left, Node& right) {
  if (left.shape.empty() || right.shape.empty()) return;
  const std::string mismatch = fmt::format("'{}' needs equal shapes, but has {} and {}", operation.name,
                                           describe(left.shape), describe(right.shape));
  const bool is_stated = left.is_orientation_stated || right.is_orientation_stated;
  const bool are_vectors = left.shape.size() == 1 && right.shape.size() == 1;
  if (is_stated && are_vectors && is_oriented(left) && is_oriented(right) &&
      left.orientation != right.orientation) {
    const Shape table = left.orientation == Orientation::kColumn ? Shape{left.shape[0], right.shape[0]}
                                                                 : Shape{right.shape[0], left.shape[0]};
    for (Node* side : {&left, &right}) *side = broadcast(std::move(*side), table, mismatch);
    return;
  }

  const auto [smaller, larger] = std::minmax({&left, &right}, [](const Node* one, const Node* other) {
    return one->shape.size() < other->shape.size();
  });
  const bool are_alike = left.shape.size() == right.shape.size();
  if (is_stated && (are_alike ? left.orientation != right.orientation : is_oriented(*larger)))
    throw ShapeError(
        "the result of as_row or as_col meets a vector that may lie either way; give that one "
        "too, or let each meet the matrix in turn");
  if (!are_alike) *smaller = broadcast(std::move(*smaller), larger->shape, mismatch);
  if (are_alike && left.shape != right.shape) throw ShapeError(mismatch);
}

// Makes an elementwise operation. Its result has the orientation that all its operands but scalars agree on.
Node elementwise(const Operation& operation, std::vector<Node> arguments) {
  if (arguments.size() == 2) match_shapes(operation, arguments[0], arguments[1]);
  const Node& largest =
      *std::ranges::max_element(arguments, {}, [](const Node& node) { return node.shape.size(); });
  Orientation orientation = largest.orientation;
  for (const Node& argument : arguments) {
    if (!argument.shape.empty() && argument.orientation != orientation) orientation = Orientation::kMixed;
  }
  const bool is_stated = std::ranges::any_of(arguments, &Node::is_orientation_stated);

  Shape shape = largest.shape;
  Node node = node_of(Kind::kApply, std::move(shape), std::move(arguments));
  node.operation = &operation;
  node.orientation = orientation;
  node.is_orientation_stated = is_stated;
  return node;
}

Node times_each(Node left, Node right) {
  return elementwise(*find_operation(".*"), list_of(std::move(left), std::move(right)));
}

Node transposed(Node matrix) {
  Shape shape = matrix.shape;
  std::swap(shape.end()[-1], shape.end()[-2]);
  return node_of(Kind::kTranspose, std::move(shape), list_of(std::move(matrix)));
}

// Makes a reduction of `body`: to a scalar for kTotal, or to one value a row for kRowTotals.
Node folded(Kind kind, Fold fold, Node body) {
  Shape shape(body.shape.begin(), kind == Kind::kRowTotals ? body.shape.end() - 1 : body.shape.begin());
  Node node = node_of(kind, std::move(shape), list_of(std::move(body)));
  node.fold = fold;
  return node;
}

// Makes the node for "*", which by its operands' ranks is a scaling, a matrix-vector product or a matrix
// product.
Node times(Node left, Node right) {
  if (left.shape.empty() || right.shape.empty()) return times_each(std::move(left), std::move(right));

  // Move a scalar factor or divisor out of the product, so that it is applied once to the result and not to
  // each term.
  for (Node* side : {&left, &right}) {
    if (side->operation == find_operation("/") && side->children[1].shape.empty()) {
      Node divisor = std::move(side->children[1]);
      *side = Node(std::move(side->children[0]));
      return elementwise(*find_operation("/"),
                         list_of(times(std::move(left), std::move(right)), std::move(divisor)));
    }
    if (side->operation != find_operation(".*")) continue;
    const auto scalar =
        std::ranges::find_if(side->children, [](const Node& node) { return node.shape.empty(); });
    if (scalar == side->children.end()) continue;
    Node factor = std::move(*scalar);
    *side = Node(std::move(side->children[scalar == side->children.begin() ? 1 : 0]));
    return times_each(std::move(factor), times(std::move(left), std::move(right)));
  }

  const std::string both = fmt::format("{} and {}", describe(left.shape), describe(right.shape));
  const size_t ranks = left.shape.size() + right.shape.size();
  if (ranks == 2) throw ShapeError("for two vectors, write x .* y, dot(x, y) or outer(x, y)");
  if (left.shape.back() != right.shape[std::max<size_t>(right.shape.size(), 2) - 2])
    throw ShapeError("the inner extents differ: " + both);

  // A * x becomes the row sums of an elementwise product, and x * A is trans(A) * x.
  if (std::min(left.shape.size(), right.shape.size()) == 1) {
    if (ranks > 3)
      throw ShapeError("a batch cannot be multiplied with a vector; declare that as a matrix [n, 1]");
    if (left.shape.size() == 1) return times(transposed(std::move(right)), std::move(left));
    Node rows = spread(std::move(right), Orientation::kRow, left.shape);
    return folded(Kind::kRowTotals, Fold::kSum, times_each(std::move(left), std::move(rows)));
  }

  if (ranks == 6 && left.shape[0] != right.shape[0]) throw ShapeError("the batches differ: " + both);
  Shape shape{left.shape.end()[-2], right.shape.back()};
  if (ranks > 4) shape.insert(shape.begin(), (left.shape.size() == 3 ? left : right).shape[0]);
  return node_of(Kind::kProduct, std::move(shape), list_of(std::move(left), std::move(right)));
}

// Rewrites dot, a norm or reduce in terms of a reduction over all elements.
Node total(const Operation& operation, std::vector<Node> arguments, Fold fold) {
  for (const Node& argument : arguments) require_rank(argument, 1, 3, operation.name, "a vector or a matrix");
  const auto call = [](std::string_view name, Node argument) {
    return elementwise(*find_operation(name), list_of(std::move(argument)));
  };

  Node body = std::move(arguments[0]);
  const Shape shape = body.shape;
  switch (operation.form) {
    case Form::kDot:
      if (shape != arguments[1].shape)
        throw ShapeError(fmt::format("dot needs equal shapes, but has {} and {}", describe(shape),
                                     describe(arguments[1].shape)));
      return folded(Kind::kTotal, Fold::kSum, times_each(std::move(body), std::move(arguments[1])));
    case Form::kNorm1:
      return folded(Kind::kTotal, Fold::kSum, call("abs", std::move(body)));
    case Form::kNorm2:
      return call("sqrt",
                  folded(Kind::kTotal, Fold::kSum, node_of(Kind::kSquare, shape, list_of(std::move(body)))));
    case Form::kNormInf:  // The outer max with 0 makes the norm of no elements 0.
      return elementwise(
          *find_operation("max"),
          list_of(folded(Kind::kTotal, Fold::kMax, call("abs", std::move(body))), Node{Kind::kNumber}));
    default:
      return folded(Kind::kTotal, fold, std::move(body));
  }
}

// Makes the node for diag: a diagonal matrix from a vector, or the diagonal of a square matrix.
Node diagonal(Node of) {
  require_rank(of, 1, 2, "diag", "a vector or a matrix");
  const Extent side = of.shape[0];
  if (of.shape.size() == 1) return node_of(Kind::kWithDiagonal, {side, side}, list_of(std::move(of)));
  if (of.shape[1] != side) throw ShapeError("diag takes a square matrix, not " + describe(of.shape));
  return node_of(Kind::kDiagonalOf, {side}, list_of(std::move(of)));
}

// Makes the node for reduce_rows or reduce_cols, whose result is a column or a row.
Node line_totals(const Operation& operation, Node matrix, Fold fold) {
  require_rank(matrix, 2, 3, operation.name, "a matrix");
  const bool is_of_rows = operation.form == Form::kReduceRows;
  Node node = folded(Kind::kRowTotals, fold, is_of_rows ? std::move(matrix) : transposed(std::move(matrix)));
  node.orientation = is_of_rows ? Orientation::kColumn : Orientation::kRow;
  return node;
}

// Throws ShapeError if as_row or as_col made `argument`, for an operation that would ignore that.
void require_unstated(const Node& argument, std::string_view name) {
  if (!argument.is_orientation_stated) return;
  throw ShapeError(fmt::format("as_row and as_col are for work element by element, which '{}' is not{}", name,
                               name == "*" ? "; .* is" : ""));
}

}  // namespace

Node apply_operation(const Operation& operation, std::vector<Node> arguments, Fold fold) {
  const bool has_scalar = std::ranges::any_of(arguments, [](const Node& node) { return node.shape.empty(); });
  if (operation.form == Form::kTimes ? !has_scalar : operation.arity == 0) {
    for (const Node& argument : arguments) require_unstated(argument, operation.name);
  }

  Node& first = arguments.at(0);
  switch (operation.form) {
    case Form::kTimes:
      return times(std::move(first), std::move(arguments[1]));
    case Form::kDot:
    case Form::kNorm1:
    case Form::kNorm2:
    case Form::kNormInf:
    case Form::kReduce:
      return total(operation, std::move(arguments), fold);
    case Form::kReduceRows:
    case Form::kReduceColumns:
      return line_totals(operation, std::move(first), fold);
    case Form::kAsRow:
    case Form::kAsColumn:
      require_rank(first, 1, 2, operation.name, "a vector, or a batch of them");
      first.orientation = operation.form == Form::kAsRow ? Orientation::kRow : Orientation::kColumn;
      first.is_orientation_stated = true;
      return std::move(first);
    case Form::kTranspose:
      require_rank(first, 2, 3, operation.name, "a matrix (vectors need none in dot, outer and x * A)");
      return transposed(std::move(first));
    case Form::kDiagonal:
      return diagonal(std::move(first));
    case Form::kOuter: {
      for (const Node& argument : arguments) require_rank(argument, 1, 1, operation.name, "two vectors");
      const Shape shape{first.shape[0], arguments[1].shape[0]};
      return times_each(node_of(Kind::kAsColumn, shape, list_of(std::move(first))),
                        node_of(Kind::kAsRow, shape, list_of(std::move(arguments[1]))));
    }
    default:
      if (operation.name == "/" && !first.shape.empty() && !arguments[1].shape.empty())
        throw ShapeError("write a ./ b to divide element by element; nothing here solves a system");
      return elementwise(operation, std::move(arguments));
  }
}

Node repeated(Node tile, const Extent& down, const Extent& across) {
  require_rank(tile, 1, 2, "repmat", "a vector or a matrix");
  require_unstated(tile, "repmat");
  Shape shape{tile.shape[0] * down, tile.shape.size() == 2 ? tile.shape[1] * across : across};
  return node_of(Kind::kRepeat, std::move(shape), list_of(std::move(tile)));
}

}  // namespace tunefarm::kernels
