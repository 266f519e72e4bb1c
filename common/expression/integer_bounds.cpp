// Interval arithmetic on an IntegerProgram's steps.
#include <algorithm>
#include <cmath>

#include "common/expression/integer_program.h"

namespace tunefarm {
namespace {

using Range = IntegerProgram::Range;
using syntax::Op;

constexpr double kExactBelow = 0x1p53;
constexpr Range kAnything{-INFINITY, INFINITY};

// Returns the interval of a condition that is certainly true (`surely`), or possibly true (`perhaps`).
Range truth_range(bool surely, bool perhaps) { return {surely ? 1.0 : 0.0, perhaps ? 1.0 : 0.0}; }

// Returns the interval of an operation that is monotonic in each operand, so has its extremes at the corners.
template <class Operation>
Range at_corners(Range a, Range b, Operation operation) {
  const auto [low, high] = std::minmax({operation(a.low, b.low), operation(a.low, b.high),
                                        operation(a.high, b.low), operation(a.high, b.high)});
  return {low, high};
}

// Returns the interval of `a op b` for finite operands, or kAnything where no bound is implemented.
Range arithmetic_range(Op op, Range a, Range b) {
  const bool of_truths = std::min(a.low, b.low) >= 0 && std::max(a.high, b.high) <= 1;
  // clang-format off
  switch (op) {
    case Op::kAdd: return {a.low + b.low, a.high + b.high};
    case Op::kSubtract: return {a.low - b.high, a.high - b.low};
    case Op::kMultiply: return at_corners(a, b, std::multiplies());
    case Op::kBitAnd: return of_truths ? Range{std::min(a.low, b.low), std::min(a.high, b.high)} : kAnything;
    case Op::kBitOr: return of_truths ? Range{std::max(a.low, b.low), std::max(a.high, b.high)} : kAnything;
    case Op::kFloorDivide: return b.low > 0 ? at_corners(a, b, [](double x, double y) { return std::floor(x / y); }) : kAnything;
    case Op::kPower: return a.low > 0 && b.low >= 0 ? at_corners(a, b, [](double x, double y) { return std::round(std::pow(x, y)); }) : kAnything;
    default: return kAnything;
  }
  // clang-format on
}

Range range_of(Op op, Range a, Range b) {
  const bool same = a.low == a.high && b.low == b.high && a.low == b.low;
  const bool overlap = a.low <= b.high && b.low <= a.high;
  // clang-format off
  switch (op) {
    case Op::kEqual: return truth_range(same, overlap);
    case Op::kUnequal: return truth_range(!overlap, !same);
    case Op::kLess: return truth_range(a.high < b.low, a.low < b.high);
    case Op::kAtMost: return truth_range(a.high <= b.low, a.low <= b.high);
    case Op::kGreater: return truth_range(a.low > b.high, a.high > b.low);
    case Op::kAtLeast: return truth_range(a.low >= b.high, a.high >= b.low);
    default: return std::isinf(a.high - a.low + b.high - b.low) ? kAnything : arithmetic_range(op, a, b);
  }
  // clang-format on
}

// Widens any bound of magnitude 2^53 or more, because a double may have rounded it. A range with a NaN
// becomes kAnything.
Range certain(Range range) {
  constexpr double kSlack = 1e-9;
  if (std::abs(range.low) >= kExactBelow) range.low -= kSlack * std::abs(range.low);
  if (std::abs(range.high) >= kExactBelow) range.high += kSlack * std::abs(range.high);
  return range.low <= range.high ? range : kAnything;
}

}  // namespace

bool IntegerProgram::may_hold(std::span<const Range> names) {
  if (ranges_.empty()) {
    for (const int64_t value : registers_)
      ranges_.push_back(certain({static_cast<double>(value), static_cast<double>(value)}));
  }
  std::ranges::transform(names, ranges_.begin(), certain);
  for (const Step& next : steps_)
    ranges_[next.result] = certain(range_of(next.op, ranges_[next.left], ranges_[next.right]));
  return ranges_[answer_].high > 0;
}

}  // namespace tunefarm
