#include "problem/duplicates.h"

namespace tunefarm {

DuplicateFinder::DuplicateFinder(const Problem& problem) : problem_(problem), stretches_(1) {
  for (CReader reader(problem.kernel()->source.text); const std::optional<CodeLine> line = reader.next();) {
    const std::vector<std::string> operand = tokens_of(line->operand);
    Stretch& stretch = stretches_.back();
    if (line->is_conditional()) {
      stretch.directive = line->directive;
      if (line->keyword.ends_with("ndef")) stretch.condition.emplace_back("!");
      if (line->keyword.ends_with("def")) stretch.condition.emplace_back("defined");
      stretch.condition.insert(stretch.condition.end(), operand.begin(), operand.end());
      stretches_.emplace_back();
    } else if (line->directive != Directive::kLine) {
      stretch.wording.add(*line);
      const bool redefines = line->directive == Directive::kDefine || line->directive == Directive::kUndef;
      if (redefines && !operand.empty()) stretch.redefined.insert(operand[0]);
    }
  }
}

// Returns a signature of the stretches that may be compiled, and of the macros that these may use. If such a
// stretch is opaque, it returns all of the plan's macros.
std::string DuplicateFinder::what_matters(const Plan& plan) const {
  // Walk the stretches with a stack of open #if blocks. A branch with an unknown condition counts as live.
  // `steady` holds the macros that the source has not redefined so far.
  struct Branching {
    bool is_live = true;
    bool is_settled = false;  // no later branch is taken
  };
  std::vector<Branching> open(1);
  MacroValues steady = macros_of(plan);
  std::set<std::string> words;
  std::string signature;
  for (const Stretch& stretch : stretches_) {
    signature += open.back().is_live ? '+' : '-';
    if (open.back().is_live) {
      if (stretch.wording.is_opaque) return plan.macros;
      words.insert(stretch.wording.words.begin(), stretch.wording.words.end());
      for (const std::string& name : stretch.redefined) steady.erase(name);
    }
    if (stretch.directive == Directive::kIf) open.push_back({false, !open.back().is_live});
    if (open.size() == 1) continue;
    if (stretch.directive == Directive::kEndif) {
      open.pop_back();
    } else if (open.back().is_settled) {
      open.back().is_live = false;
    } else {
      const std::optional<bool> holds =
          stretch.directive == Directive::kElse ? true : truth_of_condition(stretch.condition, steady);
      if (!holds) words.insert(stretch.condition.begin(), stretch.condition.end());
      open.back() = {holds.value_or(true), holds.value_or(false)};
    }
  }

  for (const auto& [name, value] : macros_named_by(std::move(words), plan))
    signature.append("\n").append(name).append(" ").append(value);
  return signature;
}

std::string DuplicateFinder::key(const Sizes& sizes, const Config& config, const Descriptor& device) const {
  Plan plan = plan_variant(problem_, sizes, config, device);
  plan.macros = what_matters(plan);
  return plan_key(problem_, sizes, plan, device);
}

}  // namespace tunefarm
