#include "common/expression/expression.h"

#include <fmt/format.h>

#include <cmath>

#include "common/expression/syntax.h"

namespace tunefarm {
namespace {

// The maximum number of an expression's characters that an error message quotes.
constexpr size_t kMaxShown = 200;

std::string in_quotes(const std::string& text) {
  return fmt::format("\"{}{}\"", text.substr(0, kMaxShown), text.size() > kMaxShown ? "..." : "");
}

}  // namespace

Expression::Expression(const std::string& text, Place place) : place_(std::move(place)) {
  try {
    tree_ = std::make_shared<syntax::Tree>(syntax::parse(text));
  } catch (const syntax::Fault& fault) {
    throw InputError(place_, fmt::format("in {}: {}", in_quotes(text), fault.what()));
  }
}

Expression::Expression(const Value& constant, Place place) : place_(std::move(place)) {
  auto tree = std::make_shared<syntax::Tree>();
  tree->text = constant.repr();
  tree->root.constant = constant;
  tree_ = std::move(tree);
}

const std::string& Expression::text() const { return tree_->text; }

const std::vector<std::string>& Expression::names() const { return tree_->names; }

std::vector<Expression> Expression::conjuncts() const {
  if (tree_->root.op != syntax::Op::kAnd) return {*this};
  std::vector<Expression> parts(tree_->root.children.size(), *this);
  for (size_t i = 0; i < parts.size(); ++i) {
    // The text is kept only for messages. One extra character makes in_quotes() add its ellipsis.
    parts[i].tree_ = std::make_shared<syntax::Tree>(
        syntax::tree_of(text().substr(0, kMaxShown + 1), tree_->root.children[i]));
  }
  return parts;
}

Value Expression::evaluate(const Scope& scope) const {
  std::vector<const Value*> values;
  for (const std::string& name : names()) {
    const auto found = scope.find(name);
    if (found == scope.end()) {
      fail(name + (name.starts_with("device.") ? " needs a device; give --device" : " has no value"), {});
    }
    values.push_back(&found->second);
  }
  return evaluate(values);
}

Value Expression::evaluate(std::span<const Value* const> values) const {
  try {
    return syntax::evaluate(tree_->root, values);
  } catch (const syntax::Fault& fault) {
    Scope scope;
    for (size_t i = 0; i < values.size(); ++i) scope[names()[i]] = *values[i];
    fail(fault.what(), scope);
  }
}

double Expression::number(const Scope& scope) const {
  const Value value = evaluate(scope);
  if (!value.is_number()) fail(fmt::format("expected a number but found {:.60}", value.repr()), scope);
  return value.number();
}

int64_t Expression::whole_number(const Scope& scope, int64_t minimum) const {
  Value value = evaluate(scope);
  if (value.kind() == Value::Kind::kFloat && std::trunc(value.number()) == value.number() &&
      std::abs(value.number()) < 0x1p63) {
    value = Value(static_cast<int64_t>(value.number()));
  }
  if (!value.is_integer() || value.integer() < minimum) {
    fail(fmt::format("expected a whole number of at least {} but found {:.60}", minimum, value.repr()),
         scope);
  }
  return value.integer();
}

void Expression::fail(const std::string& cause, const Scope& scope) const {
  Config used;
  for (const std::string& name : names()) {
    if (const auto found = scope.find(name); found != scope.end()) used.emplace_back(*found);
  }
  throw InputError(place_, fmt::format("in {}{}{}: {}", in_quotes(text()), used.empty() ? "" : " with ",
                                       to_string(used), cause));
}

TextTemplate::TextTemplate(const std::string& text, const Place& place) {
  size_t start = 0;
  for (size_t open = text.find('{'); open != std::string::npos; open = text.find('{', start)) {
    const size_t close = text.find('}', open);
    if (close == std::string::npos) {
      throw InputError(place, fmt::format("in {}: '{{' is not closed", in_quotes(text)));
    }
    parts_.emplace_back(Value(text.substr(start, open - start)), place);
    parts_.emplace_back(text.substr(open + 1, close - open - 1), place);
    start = close + 1;
  }
  parts_.emplace_back(Value(text.substr(start)), place);
}

std::string TextTemplate::expand(const Scope& scope) const {
  std::string text;
  for (const Expression& part : parts_) text += part.evaluate(scope).macro();
  return text;
}

}  // namespace tunefarm
