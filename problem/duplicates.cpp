#include "problem/duplicates.h"

#include <algorithm>
#include <map>

#include "common/text.h"

namespace tunefarm {
namespace {

using MacroValues = std::map<std::string, std::string>;

// Evaluates the condition of an #if by recursive descent. It handles only comparisons and logic over decimal
// integers, and over the given macros whose values are such integers.
class Condition {
 public:
  Condition(const std::vector<std::string>& tokens, const MacroValues& macros)
      : tokens_(tokens), macros_(macros) {}

  // Returns the condition's value, or nothing if it cannot be evaluated.
  std::optional<bool> truth() {
    constexpr size_t kMaxTokens = 200;
    if (tokens_.size() > kMaxTokens) return std::nullopt;
    const bool holds = any() != 0;
    return is_known_ && next_ == tokens_.size() ? std::optional(holds) : std::nullopt;
  }

 private:
  bool take(std::string_view token) {
    const bool is_next = next_ < tokens_.size() && tokens_[next_] == token;
    if (is_next) ++next_;
    return is_next;
  }
  std::string word() { return next_ < tokens_.size() ? tokens_[next_++] : ""; }
  void require(bool holds) { is_known_ = is_known_ && holds; }
  static int64_t number(bool truth) { return truth ? 1 : 0; }

  int64_t any() {
    int64_t value = all();
    while (take("||")) value = number(all() != 0 || value != 0);
    return value;
  }

  int64_t all() {
    int64_t value = comparison();
    while (take("&&")) value = number(comparison() != 0 && value != 0);
    return value;
  }

  int64_t comparison() {
    const int64_t left = operand();
    if (take("==")) return number(left == operand());
    if (take("!=")) return number(left != operand());
    if (take("<=")) return number(left <= operand());
    if (take(">=")) return number(left >= operand());
    if (take("<")) return number(left < operand());
    return take(">") ? number(left > operand()) : left;
  }

  int64_t operand() {
    if (take("!")) return number(operand() == 0);
    const bool asks_if_defined = take("defined");
    const bool is_bracketed = take("(");
    int64_t value = 1;
    if (asks_if_defined) {
      require(macros_.contains(word()));
    } else if (is_bracketed) {
      value = any();
    } else {
      std::string digits = word();
      if (macros_.contains(digits)) digits = macros_.at(digits);
      value = parse_number<int64_t>(digits).value_or(0);
      require(std::to_string(value) == digits);
    }
    require(!is_bracketed || take(")"));
    return value;
  }

  const std::vector<std::string>& tokens_;
  const MacroValues& macros_;
  size_t next_ = 0;
  bool is_known_ = true;
};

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
          stretch.directive == Directive::kElse ? true : Condition(stretch.condition, steady).truth();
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
