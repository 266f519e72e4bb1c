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
  // The free variables, such as "n" and "device.max_group_size", each once.
  [[nodiscard]] const std::vector<std::string>& names() const;
  [[nodiscard]] const syntax::Tree& tree() const { return *tree_; }

  // The operands of an outermost "and", or else the expression itself. Errors quote the whole.
  [[nodiscard]] std::vector<Expression> conjuncts() const;

  [[nodiscard]] Value evaluate(const Scope& scope) const;
  // values[i] is the value of names()[i].
  [[nodiscard]] Value evaluate(std::span<const Value* const> values) const;
  [[nodiscard]] double number(const Scope& scope) const;
  // A whole number of at least `least`. A real that is whole, as n / 4 may be, counts.
  [[nodiscard]] int64_t whole_number(const Scope& scope, int64_t least) const;

  // Throws InputError: the cause, this expression and its variables' values.
  [[noreturn]] void fail(const std::string& cause, const Scope& scope) const;

 private:
  std::shared_ptr<const syntax::Tree> tree_;
  Place place_;
};

// Text with expressions in braces, such as "x_{n}.npy".
class TextTemplate {
 public:
  TextTemplate(const std::string& text, const Place& place);

  [[nodiscard]] std::string expand(const Scope& scope) const;
  [[nodiscard]] const std::vector<Expression>& parts() const { return parts_; }
  [[nodiscard]] const Place& place() const { return parts_.front().place(); }

 private:
  std::vector<Expression> parts_;
};

}  // namespace tunefarm
