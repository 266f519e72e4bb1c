#include "common/expression/integer_program.h"

#include <utility>

namespace tunefarm {

using syntax::Node;
using syntax::Op;

std::optional<IntegerProgram> IntegerProgram::compile(const Expression& expression) {
  IntegerProgram program;
  program.registers_.resize(expression.names().size());
  program.answer_ = program.truth_of(expression.tree().root);
  // An exact "/" gives a whole floating-point number, which behaves like the integer except in bit
  // operations.
  if (!program.supported_ || (program.divides_ && program.uses_bits_)) return std::nullopt;

  // Find the steps that depend on each variable, directly or through other steps.
  for (size_t slot = 0; slot < expression.names().size(); ++slot) {
    std::vector<Step>& affected = program.steps_after_.emplace_back();
    std::vector<bool> changes(program.registers_.size());
    changes[slot] = true;
    for (const Step& next : program.steps_) {
      changes[next.result] = changes[next.left] || changes[next.right];
      if (changes[next.result]) affected.push_back(next);
    }
  }
  return program;
}

uint32_t IntegerProgram::constant(int64_t value) {
  registers_.push_back(value);
  return static_cast<uint32_t>(registers_.size() - 1);
}

uint32_t IntegerProgram::step(Op op, uint32_t left, uint32_t right) {
  return steps_.emplace_back(Step{op, left, right, constant(0)}).result;
}

// Selects without a branch, as otherwise + truth * (then - otherwise).
uint32_t IntegerProgram::choose(uint32_t truth, uint32_t then, uint32_t otherwise) {
  return step(Op::kAdd, otherwise, step(Op::kMultiply, truth, step(Op::kSubtract, then, otherwise)));
}

// Compiles `node` as a condition. The returned register holds 0 or 1.
uint32_t IntegerProgram::truth_of(const Node& node) {
  if (node.op == Op::kChain || node.op == Op::kNot) return value_of(node);
  if (node.op != Op::kAnd && node.op != Op::kOr) return step(Op::kUnequal, value_of(node), constant(0));
  uint32_t all = truth_of(node.children[0]);
  for (const Node& child : std::span(node.children).subspan(1)) {
    all = step(node.op == Op::kAnd ? Op::kBitAnd : Op::kBitOr, all, truth_of(child));
  }
  return all;
}

// Compiles one link of a comparison chain. Except for "in" and "not in", which need a literal list, it moves
// `left` on to the right operand for the next link.
uint32_t IntegerProgram::comparison(const Node& link, uint32_t& left) {
  const Node& operand = link.children[0];
  if (link.op != Op::kIn && link.op != Op::kNotIn) {
    const uint32_t right = value_of(operand);
    return step(link.op, std::exchange(left, right), right);
  }
  supported_ = supported_ && operand.op == Op::kList;
  uint32_t found = constant(0);
  for (const Node& item : operand.children) {
    found = step(Op::kBitOr, found, step(Op::kEqual, left, value_of(item)));
  }
  return link.op == Op::kIn ? found : step(Op::kEqual, found, constant(0));
}

// Compiles ceil_div, abs, or min or max of several arguments. Any other call is unsupported.
uint32_t IntegerProgram::call(const Node& node) {
  const auto negated = [&](uint32_t value) { return step(Op::kSubtract, constant(0), value); };
  supported_ = supported_ && !node.children.empty();
  uint32_t result = supported_ ? value_of(node.children[0]) : 0;
  if (node.name == "ceil_div") {
    return negated(step(Op::kFloorDivide, negated(result), value_of(node.children[1])));
  }
  if (node.name == "abs") return choose(step(Op::kLess, result, constant(0)), negated(result), result);
  supported_ = supported_ && (node.name == "min" || node.name == "max") && node.children.size() > 1;
  for (size_t i = 1; supported_ && i < node.children.size(); ++i) {
    const uint32_t other = value_of(node.children[i]);
    result = choose(step(node.name == "min" ? Op::kLess : Op::kGreater, other, result), other, result);
  }
  return result;
}

// Compiles `node` as an integer. Clears `supported_` if it cannot, and the result is then meaningless.
uint32_t IntegerProgram::value_of(const Node& node) {
  const std::vector<Node>& children = node.children;
  switch (node.op) {
    case Op::kConstant:
      supported_ = supported_ && node.constant.is_integer();
      return constant(supported_ ? node.constant.integer() : 0);
    case Op::kName:
      return static_cast<uint32_t>(node.slot);
    case Op::kCall:
      return call(node);
    case Op::kChoice:
      return choose(truth_of(children[0]), value_of(children[1]), value_of(children[2]));
    case Op::kNot:
      return step(Op::kEqual, truth_of(children[0]), constant(0));
    case Op::kNegate:
      return step(Op::kSubtract, constant(0), value_of(children[0]));
    case Op::kChain: {
      uint32_t left = value_of(children[0]);
      uint32_t all = comparison(children[1], left);
      for (size_t i = 2; i < children.size(); ++i) {
        supported_ = supported_ && children[i - 1].op < Op::kIn;
        all = step(Op::kBitAnd, all, comparison(children[i], left));
      }
      return all;
    }
    // This relies on the order of Op: the binary operators come last, and the bitwise ones last of those.
    default:
      supported_ = supported_ && node.op >= Op::kAdd;
      divides_ = divides_ || node.op == Op::kDivide;
      uses_bits_ = uses_bits_ || node.op >= Op::kShiftLeft;
      return supported_ ? step(node.op, value_of(children[0]), value_of(children[1])) : 0;
  }
}

std::optional<bool> IntegerProgram::holds() {
  const bool ran = stale_ == kNothing || run(stale_ == kEverything ? steps_ : steps_after_[stale_]);
  stale_ = ran ? kNothing : kEverything;
  return ran ? std::optional(registers_[answer_] != 0) : std::nullopt;
}

// A step fails on overflow, and in the rare cases that are left to the interpreter, such as a negative
// divisor. A program with "/" also fails past 2^53, where the interpreter's floating-point values would
// round.
bool IntegerProgram::run(const std::vector<Step>& steps) {
  int64_t* const registers = registers_.data();
  constexpr int64_t kExactInReals = int64_t{1} << 53;
  for (const Step& next : steps) {
    const int64_t a = registers[next.left];
    const int64_t b = registers[next.right];
    int64_t& result = registers[next.result];
    bool failed = false;
    // clang-format off
    switch (next.op) {
      case Op::kEqual: result = a == b; break;
      case Op::kUnequal: result = a != b; break;
      case Op::kLess: result = a < b; break;
      case Op::kAtMost: result = a <= b; break;
      case Op::kGreater: result = a > b; break;
      case Op::kAtLeast: result = a >= b; break;
      case Op::kBitAnd: result = a & b; break;
      case Op::kBitOr: result = a | b; break;
      case Op::kBitXor: result = a ^ b; break;
      case Op::kAdd: failed = __builtin_add_overflow(a, b, &result); break;
      case Op::kSubtract: failed = __builtin_sub_overflow(a, b, &result); break;
      case Op::kMultiply: failed = __builtin_mul_overflow(a, b, &result); break;
      case Op::kDivide: failed = b <= 0 || a % b != 0 || a > kExactInReals || a < -kExactInReals; result = failed ? 0 : a / b; break;
      case Op::kFloorDivide: failed = b <= 0; result = failed ? 0 : a / b - (a % b < 0); break;
      case Op::kModulo: failed = b <= 0; result = failed ? 0 : a % b + (a % b < 0 ? b : 0); break;
      case Op::kShiftRight: failed = b < 0 || b > 62; result = failed ? 0 : a >> b; break;
      case Op::kShiftLeft: failed = b < 0 || b > 62 || __builtin_mul_overflow(a, int64_t{1} << b, &result); break;
      default:  // kPower
        failed = b < 0 || b > 62;
        result = 1;
        for (int64_t i = 0; i < b && !failed; ++i) failed = __builtin_mul_overflow(result, a, &result);
    }
    // clang-format on
    if (failed || (divides_ && (result > kExactInReals || result < -kExactInReals))) return false;
  }
  return true;
}

}  // namespace tunefarm
