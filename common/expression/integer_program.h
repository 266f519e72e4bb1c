#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "common/expression/expression.h"
#include "common/expression/syntax.h"

namespace tunefarm {

// An integer-only expression, as most constraints are, compiled to a form that evaluates many times faster
// than the syntax tree: straight-line code on numbered registers, with no branches. Evaluation is
// incremental. Enumerating a space mostly changes one variable at a time, and then only the steps that depend
// on that variable run again.
class IntegerProgram {
 public:
  // Compiles the expression. Returns nullopt if it has a non-integer constant or an unsupported operation.
  static std::optional<IntegerProgram> compile(const Expression& expression);

  // Sets the value of the variable names()[slot] of the expression.
  void set(size_t slot, int64_t value) {
    if (registers_[slot] == value) return;
    registers_[slot] = value;
    stale_ = stale_ == kNothing ? slot : kEverything;
  }
  // Returns whether the expression is true for the current values. Returns nullopt if a step fails or has a
  // non-integer result, even a step that Python's short-circuiting would have skipped. The caller must then
  // evaluate the Expression itself, which gives the answer or the error.
  std::optional<bool> holds();

  // A closed interval.
  struct Range {
    double low;
    double high;
  };
  // Bounds the expression by interval arithmetic, with one range for each variable. Returns false only if it
  // is false for all values within the ranges; true proves nothing.
  bool may_hold(std::span<const Range> names);
  // Returns whether the program uses "%". Interval arithmetic says next to nothing about a remainder.
  [[nodiscard]] bool takes_remainders() const {
    return std::ranges::count(steps_, syntax::Op::kModulo, &Step::op) > 0;
  }

 private:
  // One instruction: result = left op right, where all three are register numbers.
  struct Step {
    syntax::Op op;
    uint32_t left;
    uint32_t right;
    uint32_t result;
  };

  // Special values of `stale_`.
  static constexpr size_t kNothing = SIZE_MAX;
  static constexpr size_t kEverything = SIZE_MAX - 1;

  // Executes the steps. Returns false as soon as one fails.
  bool run(const std::vector<Step>& steps);

  // These emit code, and return the register that will hold the result.
  uint32_t constant(int64_t value);
  uint32_t step(syntax::Op op, uint32_t left, uint32_t right);
  uint32_t truth_of(const syntax::Node& node);
  uint32_t value_of(const syntax::Node& node);
  uint32_t comparison(const syntax::Node& link, uint32_t& left);
  uint32_t call(const syntax::Node& node);
  uint32_t choose(uint32_t truth, uint32_t then, uint32_t otherwise);

  std::vector<int64_t> registers_;  // the variables by slot, then constants and results
  std::vector<Range> ranges_;       // the interval of each register, for may_hold()
  std::vector<Step> steps_;
  std::vector<std::vector<Step>> steps_after_;  // for each variable, the steps that depend on it
  size_t stale_ = kEverything;                  // the one changed slot, kNothing or kEverything
  uint32_t answer_ = 0;                         // the register of the expression's truth value
  bool supported_ = true;
  bool divides_ = false;
  bool uses_bits_ = false;
};

}  // namespace tunefarm
