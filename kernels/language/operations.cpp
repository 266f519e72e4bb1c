#include "kernels/language/operations.h"

#include <array>

namespace tunefarm::kernels {

std::span<const Operation> operations() {
  using enum Operation::Form;
  using enum Operation::Rounding;
  // clang-format off
  static constexpr auto kAll = std::to_array<Operation>({
      {"+", kSum, "a + b", "sum", "+", 2, kAdd},
      {"-", kSum, "a - b", "difference", "-", 2, kAdd},
      {"-", kNegation, "-a", "negation", "-", 1},
      {".*", kFactor, "a .* b", "product, element by element", "*", 2, kMultiply},
      {"./", kFactor, "a ./ b", "quotient, element by element", "/", 2, kDivide},
      {"/", kFactor, "a / s", "quotient, where one side is a scalar", "/", 2, kDivide},
      {"*", kTimes, "s * a, A * x, x * A, A * B", "scaling; matrix-vector product; matrix product", "*", 2, kMultiply},
      {"<", kComparison, "a < b", "1 where it holds, else 0", "<", 2, kTruth},
      {"<=", kComparison, "a <= b", "likewise", "<=", 2, kTruth},
      {">", kComparison, "a > b", "likewise", ">", 2, kTruth},
      {">=", kComparison, "a >= b", "likewise", ">=", 2, kTruth},
      {"==", kComparison, "a == b", "likewise", "==", 2, kTruth},
      {"!=", kComparison, "a != b", "likewise", "!=", 2, kTruth},
      {"abs", kFunction, "abs(a)", "magnitude", "fabs", 1},
      {"min", kFunction, "min(a, b)", "the lesser; a NaN gives way", "fmin", 2},
      {"max", kFunction, "max(a, b)", "the greater; a NaN gives way", "fmax", 2},
      {"floor", kFunction, "floor(a)", "rounded down", "floor", 1, kStep},
      {"ceil", kFunction, "ceil(a)", "rounded up", "ceil", 1, kStep},
      {"sqrt", kFunction, "sqrt(a)", "square root", "sqrt", 1, kRoot},
      {"pow", kFunction, "pow(a, b)", "a to the power of b", "pow", 2, kPower},
      {"exp", kFunction, "exp(a)", "e to the power of a", "exp", 1, kExponential},
      {"log", kFunction, "log(a)", "natural logarithm", "log", 1, kLogarithm},
      {"sin", kFunction, "sin(a)", "sine", "sin", 1, kBounded},
      {"cos", kFunction, "cos(a)", "cosine", "cos", 1, kBounded},
      {"tan", kFunction, "tan(a)", "tangent", "tan", 1, kTangent},
      {"tanh", kFunction, "tanh(a)", "hyperbolic tangent", "tanh", 1, kBounded},
      {"erf", kFunction, "erf(a)", "error function", "erf", 1, kBounded},
      {"dot", kDot, "dot(a, b)", "sum of the elements' products"},
      {"norm1", kNorm1, "norm1(a)", "sum of the elements' magnitudes"},
      {"norm2", kNorm2, "norm2(a)", "root of the sum of their squares, which are not scaled against overflow"},
      {"norm_inf", kNormInf, "norm_inf(a)", "their greatest magnitude"},
      {"reduce", kReduce, "reduce<op>(a)", "of all elements; op is sum, min or max"},
      {"reduce_rows", kReduceRows, "reduce_rows<op>(A)", "a column, with one value for each row"},
      {"reduce_cols", kReduceColumns, "reduce_cols<op>(A)", "a row, with one value for each column"},
      {"as_row", kAsRow, "as_row(x)", "x as a row: in `A + as_row(x)`, element [i, j] gets x[j]"},
      {"as_col", kAsColumn, "as_col(x)", "x as a column: there it gets x[i]"},
      {"outer", kOuter, "outer(x, y)", "the matrix of x[i] y[j]"},
      {"trans", kTranspose, "trans(A)", "transposition"},
      {"diag", kDiagonal, "diag(A), diag(x)", "a square matrix's diagonal; the matrix with this diagonal"},
      {"repmat", kRepeat, "repmat(A, r, c), repmat(x, r, c)", "r copies down and c across; a vector is a column"},
  });
  // clang-format on
  return kAll;
}

const Operation* find_operation(std::string_view name, size_t arity) {
  for (const Operation& operation : operations()) {
    if (operation.name == name && (name != "-" || operation.arity == arity)) return &operation;
  }
  return nullptr;
}

}  // namespace tunefarm::kernels
