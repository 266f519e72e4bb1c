#pragma once

#include <optional>
#include <vector>

#include "common/expression/expression.h"
#include "common/expression/syntax.h"

namespace tunefarm {

// An expression over integers alone, as constraints mostly are, in a form that is evaluated many times
// faster: straight-line steps on numbered registers, with no branches.
class IntegerProgram {
 public:
  // Nothing where the expression holds anything but integers.
  static std::optional<IntegerProgram> compile(const Expression& expression);

  // A fresh set of registers. Register i takes the value of the expression's names()[i].
  [[nodiscard]] const std::vector<int64_t>& registers() const { return registers_; }
  // Nothing where a step fails or leaves the integers, even one that Python would have skipped. The
  // expression itself then gives the answer, or the error.
  [[nodiscard]] std::optional<bool> holds(int64_t* registers) const;

 private:
  struct Step {
    syntax::Op op;
    uint32_t left;
    uint32_t right;
    uint32_t result;
  };

  uint32_t constant(int64_t value);
  uint32_t step(syntax::Op op, uint32_t left, uint32_t right);
  uint32_t truth_of(const syntax::Node& node);
  uint32_t value_of(const syntax::Node& node);
  uint32_t comparison(const syntax::Node& link, uint32_t& left);
  uint32_t call(const syntax::Node& node);
  uint32_t choose(uint32_t truth, uint32_t then, uint32_t otherwise);

  std::vector<int64_t> registers_;
  std::vector<Step> steps_;
  uint32_t answer_ = 0;
  bool supported_ = true;
  bool divides_ = false;
  bool uses_bits_ = false;
};

}  // namespace tunefarm
