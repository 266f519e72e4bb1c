#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tunefarm::kernels {

// An operator or function of the statement language. The parser, the generator and `generate --list` all use
// the same table of these.
struct Operation {
  // clang-format off
  // The operation's syntactic class, which decides its precedence and the rule for its shapes.
  enum class Form : uint8_t {
    kComparison, kSum, kFactor, kTimes, kNegation, kFunction,
    kDot, kNorm1, kNorm2, kNormInf, kReduce, kReduceRows, kReduceColumns, kRepeat, kDiagonal, kTranspose, kOuter,
    kAsRow, kAsColumn,
  };
  // How the operation propagates the magnitudes and rounding errors of its arguments.
  enum class Rounding : uint8_t {
    kNone, kAdd, kMultiply, kDivide, kPower, kRoot, kExponential, kLogarithm, kBounded, kTangent, kStep, kTruth,
  };
  // clang-format on

  std::string_view name;
  Form form;
  std::string_view usage;
  std::string_view meaning;
  // The remaining fields are set only for elementwise operations.
  std::string_view spelling{};  // the operator or function in OpenCL and CUDA
  size_t arity = 0;
  Rounding rounding = Rounding::kNone;
};

std::span<const Operation> operations();
// Returns the operation with this name, or null. `arity` only tells negation from subtraction.
const Operation* find_operation(std::string_view name, size_t arity = 2);

}  // namespace tunefarm::kernels
