#include "kernels/generator/steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/error.h"

namespace tunefarm::kernels {
namespace {

using Indices = std::vector<Index>;

// Returns the last `rank` of the indices batch, row and column.
Indices plain_indices(size_t rank) {
  const Indices all{{Axis::kBatch}, {Axis::kRow}, {Axis::kColumn}};
  return {all.end() - static_cast<ptrdiff_t>(rank), all.end()};
}

// Returns the indices of the same element in the transposed matrix. There must be at least two.
Indices with_last_two_swapped(Indices indices) {
  std::swap(indices.end()[-1], indices.end()[-2]);
  return indices;
}

Indices last_of(const Indices& indices, size_t count) {
  return {indices.end() - static_cast<ptrdiff_t>(count), indices.end()};
}

void set_extents(std::array<Extent, 4>& extents, const Indices& indices, const Shape& shape) {
  for (size_t i = 0; i < indices.size(); ++i) extents.at(static_cast<size_t>(indices[i].axis)) = shape[i];
}

// Returns the fastest-varying axis of the first matrix that the term reads, or nullopt if it reads none.
std::optional<Axis> axis_along_memory(const Term& term) {
  for (const Element* element : term.elements()) {
    if (element->indices.size() >= 2) return element->indices.back().axis;
  }
  return std::nullopt;
}

// Returns whether the first matrix that a row reduction's body walks through has the depth strided in memory.
bool is_across_memory(const Term& body) {
  for (const Element* element : body.elements()) {
    if (element->indices.size() >= 2 && std::ranges::count(element->indices, Axis::kDepth, &Index::axis) > 0)
      return !element->is_deep();
  }
  return false;
}

Indices without(Indices indices, ptrdiff_t from_end) {
  indices.erase(indices.end() - from_end);
  return indices;
}

// Lowers a program's expression trees to steps, by pushing the target's indices down to the operands.
class Lowering {
 public:
  explicit Lowering(Program& program) : program_(program) {}

  std::vector<Step> lower() {
    for (const Assignment& assignment : program_.assignments) {
      text_ = assignment.text;
      assign(assignment.target, assignment.value);
    }
    return std::move(steps_);
  }

 private:
  // Returns an operand's element. `at` is in the order of the operand's shape, not in memory order.
  [[nodiscard]] Element element_of(const std::string& name, const Indices& at) const {
    return {name, program_.find(name)->is_column_major ? with_last_two_swapped(at) : at};
  }

  std::string add_temporary(Shape shape) {
    constexpr size_t kMaxTemporaries = 48;
    if (++temporaries_ > kMaxTemporaries)
      throw InputError(Place{"--statement"},
                       fmt::format("it needs more than the limit of {} temporaries", kMaxTemporaries));
    program_.operands.push_back({.name = fmt::format("_temporary_{}", temporaries_),
                                 .shape = std::move(shape),
                                 .is_written = true,
                                 .is_temporary = true});
    return program_.operands.back().name;
  }

  // Appends the steps that compute `value` into the operand `name`.
  void assign(const std::string& name, const Node& value) {
    const Operand target = *program_.find(name);
    const Indices in_memory = plain_indices(target.shape.size());
    Step step{in_memory.empty() ? Step::Kind::kTotal : Step::Kind::kMap, {name, in_memory}};
    step.text = text_;
    set_extents(step.extents, in_memory, target.extents_in_memory());
    step.value = term_of(value, last_of(element_of(name, in_memory).indices, value.shape.size()), &step);

    const auto is_overwritten = [&](const Element* read) {
      return read->operand == name && *read != step.target;
    };
    const auto is_target = [&](const Element* read) { return read->operand == name && !in_memory.empty(); };
    if (std::ranges::none_of(step.value.elements(), is_overwritten) &&
        std::ranges::none_of(step.read_in_reductions(), is_target)) {
      steps_.push_back(std::move(step));
      return;
    }

    // The step would overwrite elements that it still reads, so it writes a temporary, which is then copied.
    Step copy{Step::Kind::kMap, step.target, {Term::Kind::kElement}, {}, step.extents, text_};
    copy.extents.back() = {};
    copy.value.element = step.target = {add_temporary(target.extents_in_memory()), in_memory};
    steps_.push_back(std::move(step));
    steps_.push_back(std::move(copy));
  }

  // Computes `node` into a new temporary in an earlier step, and returns the temporary's element at `at`.
  Term hoisted(const Node& node, const Indices& at) {
    const std::string name = add_temporary(node.shape);
    assign(name, node);
    return {Term::Kind::kElement, {name, at}};
  }

  // Returns the term for the element of `node` at the indices `at`. Reductions are added to `step` where they
  // fit. Inside another reduction `step` is null, and they are hoisted.
  Term term_of(const Node& node, const Indices& at, Step* step) {
    using enum Node::Kind;
    const auto child = [&](const Indices& inner) { return term_of(node.children[0], inner, step); };
    switch (node.kind) {
      case kOperand:
        return {Term::Kind::kElement, element_of(node.name, at)};
      case kNumber:
        return {.kind = Term::Kind::kNumber, .number = node.number};
      case kSize:
        return {Term::Kind::kSize, {node.name}};
      case kApply:
        return applied(node, at, step);
      case kSquare:
        return {Term::Kind::kSquare, {}, {child(at)}};
      case kTranspose:
        return child(with_last_two_swapped(at));
      case kAsRow:
        return child(without(at, 2));
      case kAsColumn:
        return child(without(at, 1));
      case kDiagonalOf:
        return child({at[0], at[0]});
      case kWithDiagonal:
        return {Term::Kind::kOnDiagonal, {"", at}, {child({at[0]})}};
      case kRepeat: {
        const Shape& tile = node.children[0].shape;
        Indices inner(at.begin(), at.begin() + std::ssize(tile));
        for (size_t i = 0; i < tile.size(); ++i) {
          if (tile[i] != node.shape[i]) inner[i].wraps.push_back(tile[i]);
        }
        return child(inner);
      }
      case kTotal:
        return total(node, step);
      case kRowTotals:
        return row_totals(node, at, step);
      default:
        return product(node, at, step);
    }
  }

  // Lowers an elementwise operation. A scalar times the step's own target becomes kScaledTarget, so that, as
  // with beta in BLAS, the target is not read when the scalar is 0.
  Term applied(const Node& node, const Indices& at, Step* step) {
    Term term{.kind = Term::Kind::kApply, .operation = node.operation};
    for (const Node& child : node.children)
      term.children.push_back(term_of(child, last_of(at, child.shape.size()), step));
    if (step == nullptr || node.operation->spelling != "*") return term;
    for (const size_t factor : {0U, 1U}) {
      const Node& scalar = node.children[factor];
      const Term& other = term.children[1 - factor];
      if (!scalar.shape.empty() || other.kind != Term::Kind::kElement || other.element != step->target)
        continue;
      term.kind = Term::Kind::kScaledTarget;
      if (factor == 1) std::swap(term.children[0], term.children[1]);
      break;
    }
    return term;
  }

  static Term add_reduction(Step& step, Fold fold, Term body) {
    step.reductions.push_back({fold, std::move(body)});
    return {.kind = Term::Kind::kResult, .number = static_cast<double>(step.reductions.size() - 1)};
  }

  // Emits `own` as a separate step, for a reduction whose loops differ from those of the current step's other
  // reductions. Returns the element of the temporary that holds its result.
  Term in_own_step(Step own, Fold fold, Term body, const Indices& at, const Shape& shape) {
    own.target = {add_temporary(shape), at};
    own.reductions.clear();
    own.value = add_reduction(own, fold, std::move(body));
    steps_.push_back(own);
    return {Term::Kind::kElement, own.target};
  }

  // Lowers a reduction to a scalar. Only a step that computes a scalar can take it; otherwise it is hoisted.
  Term total(const Node& node, Step* step) {
    if (step == nullptr || step->kind != Step::Kind::kTotal) return hoisted(node, {});
    const Node& folded = node.children[0];
    const Indices at = plain_indices(folded.shape.size());
    Term body = term_of(folded, at, nullptr);
    Step own{.kind = Step::Kind::kTotal, .text = text_};
    set_extents(own.extents, at, folded.shape);

    // Interchange the row and column loops if that makes the inner loop contiguous in memory.
    if (axis_along_memory(body) == Axis::kRow) {
      set_extents(own.extents, with_last_two_swapped(at), folded.shape);
      Term::each(body, [](Term& part) {
        for (Index& index : part.element.indices) {
          if (index.axis != Axis::kBatch) index.axis = index.axis == Axis::kRow ? Axis::kColumn : Axis::kRow;
        }
      });
    }

    if (!step->reductions.empty() && step->extents != own.extents)
      return in_own_step(own, node.fold, std::move(body), {}, {});
    step->extents = own.extents;
    return add_reduction(*step, node.fold, std::move(body));
  }

  // Lowers a reduction of each row. It is hoisted unless its result is indexed exactly as the step's target
  // is.
  Term row_totals(const Node& node, const Indices& at, Step* step) {
    if (step == nullptr || step->target.indices != at) return hoisted(node, at);
    const Node& matrix = node.children[0];
    Indices inner = at;
    inner.push_back({Axis::kDepth});
    Term body = term_of(matrix, inner, nullptr);
    Step own{.kind = is_across_memory(body) ? Step::Kind::kColumns : Step::Kind::kRows, .text = text_};
    set_extents(own.extents, inner, matrix.shape);
    if (!step->reductions.empty() && (step->kind != own.kind || step->extents != own.extents))
      return in_own_step(own, node.fold, std::move(body), at, node.shape);
    step->kind = own.kind;
    step->extents = own.extents;
    return add_reduction(*step, node.fold, std::move(body));
  }

  // Lowers a factor of a matrix product to a plain element, hoisting anything but a possibly transposed
  // operand. The product kernels can pack or stage only what is in memory.
  Term stored(const Node& node, const Indices& at) {
    if (node.kind == Node::Kind::kTranspose) return stored(node.children[0], with_last_two_swapped(at));
    return node.kind == Node::Kind::kOperand ? term_of(node, at, nullptr) : hoisted(node, at);
  }

  // Lowers a matrix product. It is hoisted unless it is the step's first reduction and is indexed as the
  // target or its transpose is. For the transpose, the factors are swapped. A repetition of the step's own
  // product, as in an activation, is that product's result.
  Term product(const Node& node, const Indices& at, Step* step) {
    if (step != nullptr && step->kind == Step::Kind::kProduct) {
      const auto& [own, own_at] = products_.at(step);
      if (*own == node && own_at == at) return {.kind = Term::Kind::kResult};
    }
    const bool is_swapped = step != nullptr && step->target.indices == with_last_two_swapped(at);
    if (step == nullptr || !step->reductions.empty() || (step->target.indices != at && !is_swapped))
      return hoisted(node, at);
    Term body{.kind = Term::Kind::kApply, .operation = find_operation(".*")};
    for (const size_t side : {0U, 1U}) {
      const Node& factor = node.children[side];
      Indices own = last_of(at, factor.shape.size());
      own[own.size() - 1 - side] = {Axis::kDepth};
      body.children.push_back(stored(factor, own));
    }
    if (is_swapped) std::swap(body.children[0], body.children[1]);
    step->kind = Step::Kind::kProduct;
    products_[step] = {&node, at};
    step->extents.back() = node.children[0].shape.back();
    return add_reduction(*step, Fold::kSum, std::move(body));
  }

  Program& program_;
  std::vector<Step> steps_;
  std::map<const Step*, std::pair<const Node*, Indices>> products_;  // of the steps that are being lowered
  std::string text_;
  size_t temporaries_ = 0;
};

}  // namespace

std::vector<const Element*> Term::elements() const {
  std::vector<const Element*> all;
  each(*this, [&](const Term& term) {
    if (term.kind == Kind::kElement) all.push_back(&term.element);
  });
  return all;
}

std::vector<const Element*> Step::read_in_reductions() const {
  std::vector<const Element*> all;
  for (const Reduction& reduction : reductions)
    std::ranges::copy(reduction.body.elements(), std::back_inserter(all));
  return all;
}

std::vector<const Element*> Step::read() const {
  std::vector<const Element*> all = value.elements();
  std::ranges::copy(read_in_reductions(), std::back_inserter(all));
  return all;
}

bool are_independent(const Step& one, const Step& other) {
  const auto needs = [](const Step& reader, const Step& writer) {
    return std::ranges::count(reader.read(), writer.target.operand, &Element::operand) > 0;
  };
  return one.target.operand != other.target.operand && !needs(one, other) && !needs(other, one);
}

std::vector<Step> steps_of(Program& program) { return Lowering(program).lower(); }

}  // namespace tunefarm::kernels
