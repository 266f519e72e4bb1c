#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "common/expression/expression.h"
#include "common/expression/syntax.h"

namespace tunefarm {

// An expression over integers alone, as constraints mostly are, in a form that is evaluated many times
// faster: straight-line steps on numbered registers, with no branches. Walking a space mostly changes one
// name at a time, and then only the steps that depend on it are run again.
class IntegerProgram {
 public:
  // Nothing where the expression holds anything but integers.
  static std::optional<IntegerProgram> compile(const Expression& expression);

  // Gives the expression's names()[slot] its value.
  void set(size_t slot, int64_t value) {
    if (registers_[slot] == value) return;
    registers_[slot] = value;
    stale_ = stale_ == kNothing ? slot : kEverything;
  }
  // Nothing where a step fails or leaves the integers, even one that Python would have skipped. The
  // expression itself then gives the answer, or the error.
  std::optional<bool> holds();

  struct Range {
    double low;
    double high;
  };
  // False only if it holds for no values of its names within these ranges.
  bool may_hold(std::span<const Range> names);
  // Ranges say next to nothing about a remainder.
  [[nodiscard]] bool takes_remainders() const {
    return std::ranges::count(steps_, syntax::Op::kModulo, &Step::op) > 0;
  }

 private:
  struct Step {
    syntax::Op op;
    uint32_t left;
    uint32_t right;
    uint32_t result;
  };

  static constexpr size_t kNothing = SIZE_MAX;
  static constexpr size_t kEverything = SIZE_MAX - 1;

  bool run(const std::vector<Step>& steps);
  uint32_t constant(int64_t value);
  uint32_t step(syntax::Op op, uint32_t left, uint32_t right);
  uint32_t truth_of(const syntax::Node& node);
  uint32_t value_of(const syntax::Node& node);
  uint32_t comparison(const syntax::Node& link, uint32_t& left);
  uint32_t call(const syntax::Node& node);
  uint32_t choose(uint32_t truth, uint32_t then, uint32_t otherwise);

  std::vector<int64_t> registers_;
  std::vector<Range> ranges_;  // of the registers
  std::vector<Step> steps_;
  std::vector<std::vector<Step>> steps_after_;  // a change to each name
  size_t stale_ = kEverything;                  // or the one slot that has changed
  uint32_t answer_ = 0;
  bool supported_ = true;
  bool divides_ = false;
  bool uses_bits_ = false;
};

}  // namespace tunefarm
