#include "kernels/generator/row_values.h"

#include <algorithm>
#include <map>

#include "kernels/generator/row_fusion.h"

namespace tunefarm::kernels {
namespace {

// Returns the indices of the values that a term refers to.
std::vector<size_t> values_in(const Term& whole) {
  std::vector<size_t> indices;
  Term::each(whole, [&](const Term& term) {
    if (term.kind == Term::Kind::kResult) indices.push_back(static_cast<size_t>(term.number));
  });
  return indices;
}

// Numbers the values of a pack, so that equal ones are the same.
class Numbering {
 public:
  explicit Numbering(const Program& program) : program_(program) {}

  // Returns the step with a numbered value, which later steps then read from its target.
  Step add(Step step) {
    results_.clear();
    for (const Step::Reduction& reduction : step.reductions)
      results_.push_back(named({numbered(reduction.body), reduction.fold}));
    step.reductions.clear();
    step.value = numbered(step.value);
    written_.insert_or_assign(step.target.operand, step.value);
    return step;
  }

  std::vector<RowValue> values;

 private:
  // Returns a reference to the term's value. What is the same in all rows and columns stays as it is.
  Term numbered(const Term& term) {
    if (term.kind == Term::Kind::kResult) return results_.at(static_cast<size_t>(term.number));
    if (term.kind == Term::Kind::kElement) return read(term);
    Term own = term;
    for (Term& child : own.children) {
      // A matrix that is not to be read where its factor is 0 keeps its load under that condition.
      const bool is_conditional = term.kind == Term::Kind::kScaledTarget && is_along_row(child.element) &&
                                  !written_.contains(child.element.operand);
      if (!is_conditional) child = numbered(child);
    }
    return values_in(own).empty() && own.kind != Term::Kind::kScaledTarget ? own : named({own});
  }

  Term read(const Term& load) {
    const std::string& operand = load.element.operand;
    const auto written = written_.find(operand);
    if (written == written_.end()) return load.element.indices.empty() ? load : named({load});
    if (!program_.find(operand)->narrow_type) return written->second;
    return named({.term = written->second, .rounded_as = operand});
  }

  Term named(RowValue value) {
    for (const Element* element : value.term.elements())
      value.is_along_row = value.is_along_row || is_along_row(*element);
    for (const size_t index : values_in(value.term)) {
      value.is_along_row = value.is_along_row || values[index].is_along_row;
      value.ready_at = std::max(value.ready_at, values[index].ready_at);
    }
    if (value.fold) {
      value.is_along_row = false;
      ++value.ready_at;
    }

    const auto same = std::ranges::find_if(values, [&](const RowValue& other) {
      return other.term == value.term && other.fold == value.fold && other.rounded_as == value.rounded_as;
    });
    const auto index = static_cast<double>(same - values.begin());
    if (same == values.end()) values.push_back(std::move(value));
    return {.kind = Term::Kind::kResult, .number = index};
  }

  const Program& program_;
  std::map<std::string, Term> written_;  // each operand's latest value
  std::vector<Term> results_;            // of the current step's reductions
};

// Notes that a sweep uses a term's values, and computes those that no earlier sweep has.
void note_use(std::vector<RowValue>& values, const Term& term, size_t sweep) {
  for (const size_t index : values_in(term)) {
    RowValue& value = values[index];
    if (!value.is_along_row) continue;
    if (value.sweeps.empty()) note_use(values, value.term, sweep);
    value.sweeps.insert(sweep);
  }
}

}  // namespace

bool RowValue::is_matrix_load() const {
  return is_along_row && term.kind == Term::Kind::kElement &&
         std::ranges::count(term.element.indices, Axis::kRow, &Index::axis) > 0;
}

std::set<size_t> RowValues::used_in(size_t sweep, bool from_memory) const {
  std::set<size_t> used;
  for (size_t index = values.size(); index-- > 0;) {
    if (values[index].sweeps.contains(sweep)) used.insert(index);
    if (!from_memory || !used.contains(index)) continue;
    for (const size_t source : values_in(values[index].term)) {
      if (values[source].is_along_row) used.insert(source);
    }
  }
  return used;
}

size_t RowValues::most_held() const {
  size_t most = 1;
  for (size_t sweep = 0; sweep <= last_sweep; ++sweep) {
    // A value that the sweep computes can take the place of one that it uses for the last time.
    const auto is_there_at_start = [&](const RowValue& value) {
      return value.is_held() && *value.sweeps.begin() + (value.is_matrix_load() ? 0 : 1) <= sweep &&
             sweep <= *value.sweeps.rbegin();
    };
    most = std::max(most, static_cast<size_t>(std::ranges::count_if(values, is_there_at_start)));
  }
  return most;
}

RowValues row_values_of(const Program& program, const Pack& pack, const std::set<std::string>& unneeded) {
  Numbering numbering(program);
  RowValues all;
  for (const Step& step : pack) {
    std::erase_if(all.stores, [&](const Step& earlier) { return earlier.target == step.target; });
    Step store = numbering.add(step);
    if (!unneeded.contains(step.target.operand)) all.stores.push_back(std::move(store));
  }

  all.values = std::move(numbering.values);
  all.last_sweep = std::ranges::max_element(all.values, {}, &RowValue::ready_at)->ready_at;
  for (size_t sweep = 0; sweep < all.last_sweep; ++sweep) {
    for (const RowValue& value : all.values) {
      if (value.fold && value.ready_at == sweep + 1) note_use(all.values, value.term, sweep);
    }
  }
  for (const Step& store : all.stores) note_use(all.values, store.value, all.last_sweep);
  return all;
}

}  // namespace tunefarm::kernels
