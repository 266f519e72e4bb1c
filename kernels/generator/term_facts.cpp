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

// Returns the factors of a product of products, or the term alone.
std::vector<const Term*> factors_of(const Term& term) {
  if (!applies(term, "*", 2)) return {&term};
  std::vector<const Term*> all = factors_of(term.children[0]);
  std::ranges::copy(factors_of(term.children[1]), std::back_inserter(all));
  return all;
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

bool has_random_signs(const Program& program, const Step& step, const Term& body) {
  const std::vector<const Element*> read = body.elements();
  const auto is_written = [&](const Element* element) { return program.find(element->operand)->is_written; };
  // One factor is enough, if each term has an element of its own there, which no other factor reads.
  const auto gives_signs = [&](const Term* factor) {
    if (factor->kind != Term::Kind::kElement) return false;
    const Element& element = factor->element;
    const Operand& operand = *program.find(element.operand);
    const auto is_walked = [&](Axis axis) {
      return step.extent(axis) == Extent() || std::ranges::count(element.indices, Index{axis}) > 0;
    };
    const bool may_overlap = operand.shape.size() == 3 && operand.stride;
    return is_walked(Axis::kBatch) && is_walked(Axis::kRow) && is_walked(Axis::kColumn) && !may_overlap &&
           std::ranges::count(read, element.operand, &Element::operand) == 1;
  };
  return std::ranges::none_of(read, is_written) && std::ranges::any_of(factors_of(body), gives_signs);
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
