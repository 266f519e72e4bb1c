#include "kernels/language/typing.h"

#include <fmt/core.h>

#include <algorithm>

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

// Makes an elementwise operation. The shapes must be equal, except that a scalar is broadcast to every
// element, and a matrix to every matrix of a batch.
Node elementwise(const Operation& operation, std::vector<Node> arguments) {
  const Shape shape =
      std::ranges::max_element(arguments, {}, [](const Node& node) { return node.shape.size(); })->shape;
  for (const Node& argument : arguments) {
    const Shape& own = argument.shape;
    if (own.empty() || own == shape ||
        (own.size() == 2 && std::equal(own.begin(), own.end(), shape.end() - 2)))
      continue;
    throw ShapeError(fmt::format("'{}' needs equal shapes, but has {} and {}{}", operation.name,
                                 describe(arguments[0].shape), describe(arguments[1].shape),
                                 own.size() == 1 && shape.size() > 1 ? "; repmat spreads a vector" : ""));
  }
  Node node = node_of(Kind::kApply, shape, std::move(arguments));
  node.operation = &operation;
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
  Shape shape(body.shape.begin(), body.shape.begin() + (kind == Kind::kRowTotals ? 1 : 0));
  Node node = node_of(kind, std::move(shape), list_of(std::move(body)));
  node.fold = fold;
  return node;
}

// Makes the node for "*", which by its operands' ranks is a scaling, a matrix-vector product or a matrix
// product.
Node times(Node left, Node right) {
  if (left.shape.empty() || right.shape.empty()) return times_each(std::move(left), std::move(right));

  // Move a scalar factor out of the product, so that it is applied once to the result and not to each term.
  for (Node* side : {&left, &right}) {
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
    Node spread = node_of(Kind::kAsRow, left.shape, list_of(std::move(right)));
    return folded(Kind::kRowTotals, Fold::kSum, times_each(std::move(left), std::move(spread)));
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

}  // namespace

Node apply_operation(const Operation& operation, std::vector<Node> arguments, Fold fold) {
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
      require_rank(first, 2, 2, operation.name, "a matrix");
      return folded(Kind::kRowTotals, fold,
                    operation.form == Form::kReduceRows ? std::move(first) : transposed(std::move(first)));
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
  Shape shape{tile.shape[0] * down, tile.shape.size() == 2 ? tile.shape[1] * across : across};
  return node_of(Kind::kRepeat, std::move(shape), list_of(std::move(tile)));
}

}  // namespace tunefarm::kernels
