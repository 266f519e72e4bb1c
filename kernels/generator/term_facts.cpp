#include "kernels/generator/term_facts.h"

#include <algorithm>

namespace tunefarm::kernels {
namespace {

// Returns the first step that writes the term's operand, or null.
const Step* writer_of(const std::vector<Step>& steps, const Term& term) {
  const auto found = std::ranges::find_if(steps, [&](const Step& step) {
    return term.kind == Term::Kind::kElement && step.target.operand == term.element.operand;
  });
  return found != steps.end() ? &*found : nullptr;
}

bool applies(const Term& term, std::string_view name, size_t arity) {
  return term.kind == Term::Kind::kApply && term.operation->spelling == name && term.children.size() == arity;
}

}  // namespace

bool have_same_value(const std::vector<Step>& steps, const Term& one, const Term& other) {
  const auto are_same = [&](const Term& a, const Term& b) { return have_same_value(steps, a, b); };
  if (one == other) return true;
  if (one.kind != other.kind || one.operation != other.operation ||
      one.element.indices != other.element.indices)
    return false;
  if (!one.children.empty()) return std::ranges::equal(one.children, other.children, are_same);

  // A temporary is written once, and its name begins with an underscore.
  if (!one.element.operand.starts_with('_') || !other.element.operand.starts_with('_')) return false;
  const Step& a = *writer_of(steps, one);
  const Step& b = *writer_of(steps, other);
  return a.extents == b.extents && are_same(a.value, b.value) &&
         std::ranges::equal(a.reductions, b.reductions, [&](const auto& left, const auto& right) {
           return left.fold == right.fold && are_same(left.body, right.body);
         });
}

std::set<std::string> operands_guarded_by_maximum(const std::vector<Step>& steps) {
  std::set<std::string> names;
  const auto look_at = [&](const Term& term) {
    if (!applies(term, "exp", 1) || !applies(term.children[0], "-", 2)) return;
    const std::vector<Term>& sides = term.children[0].children;
    const Step* top = writer_of(steps, sides[1]);
    if (top == nullptr || std::ranges::count(top->reductions, Fold::kMax, &Step::Reduction::fold) == 0)
      return;
    for (const Element* element : sides[0].elements()) names.insert(element->operand);
  };
  for (const Step& step : steps) Step::each_term(step, look_at);
  return names;
}

}  // namespace tunefarm::kernels
