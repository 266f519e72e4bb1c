#include "search/rules.h"

#include <algorithm>

namespace tunefarm {
namespace {

// A rule that evaluates an expression. If all operands are integers, it runs a compiled IntegerProgram, which
// is faster and can look ahead by interval arithmetic. It falls back on the expression itself when the
// program has no answer.
class ExpressionRule final : public Rule {
 public:
  ExpressionRule(Expression expression, bool tolerates_errors, const std::vector<Axis>& axes,
                 const Scope& constants)
      : expression_(std::move(expression)),
        tolerates_errors_(tolerates_errors),
        program_(IntegerProgram::compile(expression_)) {
    for (const std::string& name : expression_.names()) {
      const auto axis = std::ranges::find(axes, name, &Axis::name);
      const std::span<const Value> values =
          axis != axes.end() ? std::span(axis->values) : std::span(&constants.at(name), 1);
      if (!std::ranges::all_of(values, &Value::is_integer)) program_.reset();
      if (values.size() > 1) {
        axes_.push_back(static_cast<size_t>(axis - axes.begin()));
        variables_.push_back({operands_.size(), axes_.back(), values.data()});
      } else if (program_) {
        program_->set(operands_.size(), values[0].integer());
      }
      operands_.push_back(values.data());
      if (!program_) continue;
      const auto [minimum, maximum] = std::ranges::minmax(values, {}, &Value::integer);
      whole_ranges_.push_back({minimum.number(), maximum.number()});
    }
  }

  [[nodiscard]] bool holds(const Point& point) const override {
    if (program_) {
      for (const auto& [slot, axis, values] : variables_) program_->set(slot, values[point[axis]].integer());
      if (const std::optional<bool> answer = program_->holds()) return *answer;
    }
    for (const auto& [slot, axis, values] : variables_) operands_[slot] = &values[point[axis]];
    try {
      return expression_.evaluate(operands_).truth();
    } catch (const InputError&) {
      if (tolerates_errors_) return true;
      throw;
    }
  }

  [[nodiscard]] bool may_hold(const Point& point, const std::vector<bool>& assigned) const override {
    ranges_ = whole_ranges_;
    for (const auto& [slot, axis, values] : variables_) {
      if (assigned[axis]) ranges_[slot] = {values[point[axis]].number(), values[point[axis]].number()};
    }
    return program_->may_hold(ranges_);
  }

  [[nodiscard]] bool foresees() const override {
    return program_ && !tolerates_errors_ && variables_.size() > 2 && !program_->takes_remainders();
  }

 private:
  // An operand that is bound to an axis with several values.
  struct Variable {
    size_t slot;  // its index among the expression's names
    size_t axis;
    const Value* values;
  };

  Expression expression_;
  bool tolerates_errors_;
  mutable std::optional<IntegerProgram> program_;
  std::vector<Variable> variables_;
  std::vector<IntegerProgram::Range> whole_ranges_;  // each operand's minimum and maximum
  mutable std::vector<IntegerProgram::Range> ranges_;
  mutable std::vector<const Value*> operands_;
};

// A rule that holds if some row of a sorted table agrees with the point on the first `length` axes.
class PrefixRule final : public Rule {
 public:
  PrefixRule(std::shared_ptr<const std::vector<Point>> rows, const std::vector<Axis>& axes, size_t length)
      : rows_(std::move(rows)), length_(static_cast<ptrdiff_t>(length)) {
    for (size_t axis = 0; axis < length; ++axis) {
      if (axes[axis].values.size() > 1) axes_.push_back(axis);
    }
  }

  [[nodiscard]] bool holds(const Point& point) const override {
    return std::binary_search(rows_->begin(), rows_->end(), point, [&](const Point& a, const Point& b) {
      return std::lexicographical_compare(a.begin(), a.begin() + length_, b.begin(), b.begin() + length_);
    });
  }

 private:
  std::shared_ptr<const std::vector<Point>> rows_;
  ptrdiff_t length_;
};

}  // namespace

Rule::Verdict Rule::judge(const Point& point) const {
  try {
    return holds(point) ? Verdict::kHolds : Verdict::kFails;
  } catch (const InputError&) {
    return Verdict::kError;
  }
}

std::vector<std::unique_ptr<Rule>> rules_of(const Constraint& constraint, const std::vector<Axis>& axes,
                                            const Scope& constants) {
  std::vector<std::unique_ptr<Rule>> rules;
  if (!constraint.table) {
    for (const Expression& part : constraint.expression.conjuncts()) {
      rules.push_back(std::make_unique<ExpressionRule>(part, constraint.tolerates_errors, axes, constants));
    }
    return rules;
  }

  // Convert the table's rows to points of this space. A rule for each prefix length lets a partial assignment
  // be rejected as soon as no row matches it.
  auto rows = std::make_shared<std::vector<Point>>();
  for (const Point& row : constraint.table->points) {
    if (std::optional<Point> point = locate(axes, config_at(constraint.table->axes, row))) {
      rows->push_back(std::move(*point));
    }
  }
  std::ranges::sort(*rows);
  for (size_t length = 0; length <= axes.size(); ++length) {
    if (length == 0 || axes[length - 1].values.size() > 1) {
      rules.push_back(std::make_unique<PrefixRule>(rows, axes, length));
    }
  }
  return rules;
}

}  // namespace tunefarm
