#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/error.h"
#include "common/value.h"

namespace tunefarm {

namespace syntax {
struct Tree;
}

// The values of variables, by name.
using Scope = std::map<std::string, Value>;

// A parsed expression of the problem file's subset of Python. Immutable and cheap to copy.
// Parsing and evaluating throw InputError with the place, the cause and the values involved.
class Expression {
 public:
  Expression() : Expression(Value(), Place()) {}
  Expression(const std::string& text, Place place);
  Expression(const Value& constant, Place place);

  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] const Place& place() const { return place_; }
  // Returns the free variables, such as "n" and "device.max_group_size", each once.
  [[nodiscard]] const std::vector<std::string>& names() const;
  [[nodiscard]] const syntax::Tree& tree() const { return *tree_; }

  // Returns the operands of an outermost "and", or else the expression itself. Their errors still quote the
  // text of the whole expression.
  [[nodiscard]] std::vector<Expression> conjuncts() const;

  // Evaluates the expression. Every one of names() must be in `scope`, even one that is not reached.
  [[nodiscard]] Value evaluate(const Scope& scope) const;
  // Evaluates the expression without looking up names: values[i] is the value of names()[i].
  [[nodiscard]] Value evaluate(std::span<const Value* const> values) const;
  // Evaluates the expression, and throws InputError unless the result is a number.
  [[nodiscard]] double number(const Scope& scope) const;
  // Evaluates the expression, and throws InputError unless the result is an integer of at least `minimum`. A
  // floating-point result with no fractional part, as n / 4 may be, is accepted.
  [[nodiscard]] int64_t whole_number(const Scope& scope, int64_t minimum) const;

  // Throws an InputError that gives the cause, this expression and the values of its variables.
  [[noreturn]] void fail(const std::string& cause, const Scope& scope) const;

 private:
  std::shared_ptr<const syntax::Tree> tree_;
  Place place_;
};

// Text with expressions in braces, such as "x_{n}.npy".
class TextTemplate {
 public:
  TextTemplate(const std::string& text, const Place& place);

  // Returns the text with each expression replaced by its value.
  [[nodiscard]] std::string expand(const Scope& scope) const;
  // Returns the pieces in order. Literal text, as a constant expression, alternates with the expressions.
  [[nodiscard]] const std::vector<Expression>& parts() const { return parts_; }
  [[nodiscard]] const Place& place() const { return parts_.front().place(); }

 private:
  std::vector<Expression> parts_;
};

}  // namespace tunefarm
