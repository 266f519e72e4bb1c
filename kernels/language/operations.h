#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tunefarm::kernels {

// One thing that a statement can say. The parser, the generator and `generate --list` all go by these.
struct Operation {
  // clang-format off
  enum class Form : uint8_t {
    kComparison, kSum, kFactor, kTimes, kNegation, kFunction,
    kDot, kNorm1, kNorm2, kNormInf, kReduce, kReduceRows, kReduceColumns, kRepeat, kDiagonal, kTranspose, kOuter,
  };
  // How it passes on the magnitudes and rounding errors of its arguments.
  enum class Rounding : uint8_t {
    kNone, kAdd, kMultiply, kDivide, kPower, kRoot, kExponential, kLogarithm, kBounded, kTangent, kStep, kTruth,
  };
  // clang-format on

  std::string_view name;
  Form form;
  std::string_view usage;
  std::string_view meaning;
  // Of those that work element by element.
  std::string_view spelling{};  // of the operator or function in OpenCL and CUDA
  size_t arity = 0;
  Rounding rounding = Rounding::kNone;
};

std::span<const Operation> operations();
// Null where there is none. `arity` tells a negation from a subtraction.
const Operation* find_operation(std::string_view name, size_t arity = 2);

}  // namespace tunefarm::kernels
