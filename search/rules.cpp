#include "search/rules.h"

#include <algorithm>

namespace tunefarm {

Rule::Rule(const Constraint& constraint, const std::vector<Axis>& axes, const Scope& constants)
    : expression_(constraint.expression), tolerates_errors_(constraint.tolerates_errors) {
  for (const std::string& name : expression_.names()) {
    const auto axis = std::ranges::find(axes, name, &Axis::name);
    if (axis == axes.end()) {
      operands_.push_back({nullptr, 0, constants.at(name)});
      continue;
    }
    const auto position = static_cast<size_t>(axis - axes.begin());
    operands_.push_back({&*axis, position, {}});
    if (axis->values.size() > 1) axes_.push_back(position);
  }
}

bool Rule::holds(const Point& point) const {
  thread_local std::vector<const Value*> values;
  values.clear();
  for (const Operand& operand : operands_) {
    values.push_back(operand.axis != nullptr ? &operand.axis->values[point[operand.position]]
                                             : &operand.constant);
  }
  try {
    return expression_.evaluate(values).truth();
  } catch (const InputError&) {
    if (tolerates_errors_) return true;
    throw;
  }
}

Rule::Verdict Rule::judge(const Point& point) const {
  try {
    return holds(point) ? Verdict::kHolds : Verdict::kFails;
  } catch (const InputError&) {
    return Verdict::kError;
  }
}

}  // namespace tunefarm
