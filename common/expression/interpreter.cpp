#include <fmt/format.h>

#include "common/expression/syntax.h"

namespace tunefarm::syntax {
namespace {

// A tree-walking interpreter for one evaluation.
class Interpreter {
 public:
  explicit Interpreter(std::span<const Value* const> values) : values_(values) {}

  Value run(const Node& node) {
    Value value = compute(node);
    if (value.is_list()) charge(value.list());
    return value;
  }

 private:
  // Counts a list's elements, nested ones included, against kMaxElements.
  void charge(const Value::List& items) {
    elements_ += items.size();
    if (elements_ > kMaxElements) {
      throw Fault(fmt::format("it makes or visits more than the limit of {} list elements", kMaxElements));
    }
    for (const Value& item : items) {
      if (item.is_list()) charge(item.list());
    }
  }

  // Evaluates one node. As in Python, "and" and "or" short-circuit and return one of their operands.
  Value compute(const Node& node) {
    const std::vector<Node>& children = node.children;
    switch (node.op) {
      case Op::kConstant:
        return node.constant;
      case Op::kName:
        return *values_[node.slot];
      case Op::kLoopName:
        return loop_values_[node.slot];
      case Op::kList:
        return Value(run_each(children));
      case Op::kCall:
        return call_function(node.slot, run_each(children));
      case Op::kIndex:
        return element(run(children[0]), run(children[1]));
      case Op::kChoice:
        return run(children[run(children[0]).truth() ? 1 : 2]);
      case Op::kFor: {
        Value::List items;
        collect(node, items);
        return Value(std::move(items));
      }
      case Op::kOr:
      case Op::kAnd:
        for (size_t i = 0; i + 1 < children.size(); ++i) {
          if (Value value = run(children[i]); value.truth() == (node.op == Op::kOr)) return value;
        }
        return run(children.back());
      case Op::kNot:
        return Value(!run(children[0]).truth());
      case Op::kNegate:
        return apply(Op::kSubtract, Value(0), run(children[0]));
      case Op::kInvert:
        return Value(~need_integer(run(children[0])));
      case Op::kChain:
        return Value(chain_holds(children));
      default:
        return apply(node.op, run(children[0]), run(children[1]));
    }
  }

  Value::List run_each(const std::vector<Node>& nodes) {
    Value::List values;
    values.reserve(nodes.size());
    for (const Node& node : nodes) values.push_back(run(node));
    return values;
  }

  // Returns list[position]. A negative position counts from the end.
  static Value element(const Value& list, const Value& position) {
    const auto size = static_cast<int64_t>(need_list(list).size());
    const int64_t index = need_integer(position);
    if (index < -size || index >= size) throw Fault(fmt::format("index {} is outside the list", index));
    return list.list()[static_cast<size_t>(index < 0 ? index + size : index)];
  }

  // Evaluates a chain such as a < b <= c. Each operand is evaluated at most once.
  bool chain_holds(const std::vector<Node>& chain) {
    Value left = run(chain[0]);
    for (size_t i = 1; i < chain.size(); ++i) {
      Value right = run(chain[i].children[0]);
      if (apply(chain[i].op, left, right).integer() == 0) return false;
      left = std::move(right);
    }
    return true;
  }

  // Runs one clause of a list comprehension, and appends what it yields to `items`.
  void collect(const Node& clause, Value::List& items) {
    const Value head = run(clause.children[0]);
    if (clause.op == Op::kYield) {
      items.push_back(head);
    } else if (clause.op == Op::kIf) {
      if (head.truth()) collect(clause.children[1], items);
    } else {
      for (const Value& item : need_list(head)) {
        loop_values_.push_back(item);
        collect(clause.children[1], items);
        loop_values_.pop_back();
      }
    }
  }

  std::span<const Value* const> values_;
  Value::List loop_values_;  // the variables of the enclosing loops, outermost first
  size_t elements_ = 0;
};

}  // namespace

Value evaluate(const Node& node, std::span<const Value* const> values) {
  return Interpreter(values).run(node);
}

}  // namespace tunefarm::syntax
