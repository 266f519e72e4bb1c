#include "problem/duplicates.h"

#include <algorithm>
#include <map>

#include "common/text.h"
#include "problem/c_condition.h"

namespace tunefarm {
namespace {

// Returns whether code with these words may use the macro. With token pasting (##), any word that is a prefix
// of the macro's name may become it.
bool may_name(const std::set<std::string>& words, const std::string& macro) {
  for (size_t length = words.contains("##") ? 1 : macro.size(); length <= macro.size(); ++length) {
    if (words.contains(macro.substr(0, length))) return true;
  }
  return false;
}

void add_words(std::set<std::string>& words, std::string_view code) {
  for (std::string& token : tokens_of(code)) words.insert(std::move(token));
}

}  // namespace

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
      add_words(stretch.words, line->text);
      const bool redefines = line->directive == Directive::kDefine || line->directive == Directive::kUndef;
      if (redefines && !operand.empty()) stretch.redefined.insert(operand[0]);
      const bool reads_file = line->directive == Directive::kInclude || line->directive == Directive::kImport;
      stretch.is_opaque = stretch.is_opaque || reads_file || stretch.words.contains("%:");
    }
  }
}

// Returns a signature of the stretches that may be compiled, and of the macros that these may use. If such a
// stretch is opaque, it returns all of the plan's macros.
std::string DuplicateFinder::what_matters(const Plan& plan) const {
  MacroValues macros;
  for (const std::string_view line : split(trimmed(plan.macros), '\n')) {
    const std::string_view setting = line.substr(std::min(line.size(), std::string_view("#define ").size()));
    const size_t space = std::min(setting.find(' '), setting.size());
    macros.emplace(setting.substr(0, space), trimmed(setting.substr(space)));
  }

  std::set<std::string> words;
  add_words(words, plan.options);
  for (const BoundLaunch& launch : plan.launches) {
    add_words(words, launch.spec->kernel);
    for (const auto& constant : launch.spec->constants) add_words(words, constant.first);
  }

  // Walk the stretches with a stack of open #if blocks. A branch with an unknown condition counts as live.
  // `steady` holds the macros that the source has not redefined so far.
  struct Branching {
    bool is_live = true;
    bool is_settled = false;  // no later branch is taken
  };
  std::vector<Branching> open(1);
  MacroValues steady = macros;
  std::string signature;
  for (const Stretch& stretch : stretches_) {
    signature += open.back().is_live ? '+' : '-';
    if (open.back().is_live) {
      if (stretch.is_opaque) return plan.macros;
      words.insert(stretch.words.begin(), stretch.words.end());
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

  // One macro's value may name another.
  for (const auto& entry : macros) {
    if (!parse_number<int64_t>(entry.second)) add_words(words, entry.second);
  }
  for (const auto& [name, value] : macros) {
    if (may_name(words, name)) signature.append("\n").append(name).append(" ").append(value);
  }
  return signature;
}

std::string DuplicateFinder::key(const Sizes& sizes, const Config& config, const Descriptor& device) const {
  Plan plan = plan_variant(problem_, sizes, config, device);
  plan.macros = what_matters(plan);
  return plan_key(problem_, sizes, plan, device);
}

}  // namespace tunefarm
