#include "problem/c_preprocessor.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "common/text.h"
#include "problem/c_reader.h"

namespace tunefarm {
namespace {

class Preprocessor {
 public:
  using Tokens = std::vector<std::string>;

  using NameTest = std::function<bool(const std::string&)>;

  // Without `may_be_predefined`, nothing is in doubt: all macros are the text's own, or open.
  Preprocessor(NameTest may_be_predefined, MacroValues open_macros)
      : may_be_predefined_(std::move(may_be_predefined)), open_macros_(std::move(open_macros)) {}

  std::optional<Preprocessed> run(std::string_view text) {
    Tokens unexpanded;  // the lines since the last directive, over which a macro's arguments may run
    for (CReader reader(text); const std::optional<CodeLine> line = reader.next();) {
      if (line->directive) {
        append(result_.tokens, expanded(std::exchange(unexpanded, {})));
        obey(*line);
      } else if (open_.back().may_be_live && !trimmed(line->text).empty()) {
        append(unexpanded, tokens_of(without_literals(line->text)));
        last_default_.reset();
      }
      if (has_given_up_) return std::nullopt;
    }
    append(result_.tokens, expanded(unexpanded));
    if (has_given_up_) return std::nullopt;
    return std::move(result_);
  }

 private:
  static constexpr const char* kUnknown = "?";

  struct Macro {
    std::optional<Tokens> parameters;  // only of a function-like macro
    Tokens body;
    bool is_in_doubt = false;  // it may have another body, or none
    bool is_variadic = false;  // its last parameter takes all remaining arguments
  };

  // An open #if block, at one of its branches.
  struct Block {
    bool may_be_live = true;
    bool is_in_doubt = false;  // this branch's condition, an earlier one's or an outer block's is unknown
    bool is_settled = false;   // no later branch is taken
  };

  static void append(Tokens& tokens, const Tokens& more) {
    tokens.insert(tokens.end(), more.begin(), more.end());
  }

  // Counts steps, so that no text takes long, whatever its macros do.
  void spend(size_t steps) {
    constexpr size_t kMaxSteps = 4'000'000;
    result_.steps += steps;
    if (result_.steps > kMaxSteps) has_given_up_ = true;
  }

  // Counts the copying of tokens, of which pasted ones may be long.
  void spend_on(std::span<const std::string> tokens) {
    constexpr size_t kCharactersInAStep = 32;
    for (const std::string& token : tokens) spend(1 + token.size() / kCharactersInAStep);
  }

  [[nodiscard]] bool may_be_predefined(const std::string& name) const {
    return may_be_predefined_ && may_be_predefined_(name);
  }

  // Returns the value of an open macro, and any other token as it is.
  [[nodiscard]] std::string value_if_open(const std::string& token) const {
    const auto macro = open_macros_.find(token);
    return macro == open_macros_.end() ? token : macro->second;
  }

  void obey(const CodeLine& line) {
    // A #define gives a default only if it ends its branch. Otherwise it is likely to be an include guard.
    const auto last_default = std::exchange(last_default_, std::nullopt);
    if (line.is_conditional()) {
      if (last_default && line.directive != Directive::kIf) result_.defaults.insert(*last_default);
      branch(line);
      return;
    }
    if (!open_.back().may_be_live) return;
    if (line.directive == Directive::kInclude || line.directive == Directive::kImport)
      result_.has_include = true;
    if (line.directive == Directive::kDefine || line.directive == Directive::kUndef) redefine(line);
    if (line.directive == Directive::kPragma) keep_unroll_factor(tokens_of(line.operand));
    if (line.keyword == "error") result_.has_error = true;
  }

  void keep_unroll_factor(const Tokens& pragma) {
    if (pragma.size() < 2 || pragma[0] != "unroll") return;
    append(result_.tokens, {"_Pragma", "("});
    append(result_.tokens, expanded(std::span(pragma).subspan(1)));
    result_.tokens.emplace_back(")");
  }

  void branch(const CodeLine& line) {
    if (line.directive == Directive::kIf) {
      const Block outer = open_.back();
      open_.push_back({.is_in_doubt = outer.is_in_doubt, .is_settled = !outer.may_be_live});
    }
    if (open_.size() == 1) return;
    if (line.directive == Directive::kEndif) {
      open_.pop_back();
      return;
    }

    Block& block = open_.back();
    block.may_be_live = false;
    if (block.is_settled) {
      // The condition no longer matters, but shows which other values of the open macros the text expects.
      if (!may_be_predefined_ && line.directive == Directive::kElif && open_[open_.size() - 2].may_be_live)
        truth_of(line);
      return;
    }
    const std::optional<bool> holds = line.directive == Directive::kElse ? true : truth_of(line);
    block = {holds.value_or(true), block.is_in_doubt || !holds, holds.value_or(false)};
  }

  void redefine(const CodeLine& line) {
    const Tokens tokens = tokens_of(without_literals(line.operand));
    if (tokens.empty()) return;
    const std::string& name = tokens[0];
    if (open_.back().is_in_doubt) {
      macros_[name] = {.body = {kUnknown}, .is_in_doubt = true};
    } else if (line.directive == Directive::kUndef) {
      macros_.erase(name);
    } else if (line.operand.starts_with(name + "(")) {
      const auto close = std::ranges::find(tokens, ")");
      if (close == tokens.end()) return;
      Tokens parameters(tokens.begin() + 2, close);
      std::erase(parameters, ",");
      const bool is_variadic = std::erase(parameters, ".") > 0;
      if (is_variadic) parameters.emplace_back("__VA_ARGS__");
      macros_[name] = {parameters, {close + 1, tokens.end()}, false, is_variadic};
    } else {
      macros_[name] = {.body = {tokens.begin() + 1, tokens.end()}};
      if (asked_for_.contains(name)) last_default_.emplace(name, trimmed(line.operand.substr(name.size())));
    }
  }

  // Returns the value of `defined name`, as a token.
  std::string value_of_defined(const std::string& name) {
    if (const auto macro = macros_.find(name); macro != macros_.end())
      return macro->second.is_in_doubt ? kUnknown : "1";
    if (open_macros_.contains(name)) return "1";
    if (is_identifier(name) && asked_for_.insert(name).second) result_.asked_for.push_back(name);
    return may_be_predefined(name) ? kUnknown : "0";
  }

  std::optional<bool> truth_of(const CodeLine& line) {
    Tokens written;
    if (line.keyword.ends_with("ndef")) written.emplace_back("!");
    if (line.keyword.ends_with("def")) written.emplace_back("defined");
    append(written, tokens_of(line.operand));

    Tokens condition;
    for (size_t at = 0; at < written.size(); ++at) {
      if (written[at] != "defined" || at + 1 == written.size()) {
        condition.push_back(written[at]);
        continue;
      }
      const bool is_bracketed = written[at + 1] == "(" && at + 3 < written.size();
      condition.push_back(value_of_defined(written[at + (is_bracketed ? 2 : 1)]));
      at += is_bracketed ? 3 : 1;
    }

    // A name that is no macro counts as 0.
    condition = expanded(condition);
    result_.conditions.push_back(condition);
    for (std::string& token : condition) {
      token = value_if_open(token);
      if (is_identifier(token) && !may_be_predefined(token)) token = "0";
    }
    const std::optional<bool> holds = truth_of_condition(condition);
    return may_be_predefined_ ? holds : holds.value_or(true);
  }

  // Returns the arguments in the brackets that begin `tokens`, and moves past them. Returns nothing if there
  // are no such brackets.
  std::optional<std::vector<Tokens>> take_arguments(std::span<const std::string>& tokens,
                                                    const Macro& macro) {
    if (tokens.empty() || tokens[0] != "(") return std::nullopt;
    std::vector<Tokens> arguments(1);
    int depth = 0;
    for (size_t at = 1; at < tokens.size(); ++at) {
      spend_on(tokens.subspan(at, 1));
      const bool is_last = macro.is_variadic && arguments.size() == macro.parameters->size();
      if (depth == 0 && tokens[at] == ")") {
        if (macro.is_variadic) arguments.resize(macro.parameters->size());
        tokens = tokens.subspan(at + 1);
        return arguments;
      }
      depth += tokens[at] == "(" ? 1 : (tokens[at] == ")" ? -1 : 0);
      if (depth == 0 && tokens[at] == "," && !is_last) {
        arguments.emplace_back();
      } else {
        arguments.back().push_back(tokens[at]);
      }
    }
    return std::nullopt;
  }

  // Returns the macro's body, with the arguments in place and tokens pasted.
  Tokens substituted(const Macro& macro, const std::vector<Tokens>& arguments) {  // NOLINT(misc-no-recursion)
    const Tokens parameters = macro.parameters.value_or(Tokens{});
    spend_on(parameters);
    if (!parameters.empty() && parameters.size() != arguments.size()) return {kUnknown};
    const Tokens& body = macro.body;
    Tokens result;
    bool was_empty = true;
    for (size_t at = 0; at < body.size() && !has_given_up_; ++at) {
      spend(1 + parameters.size());
      if (body[at] == "##") continue;
      if (body[at] == "#" && macro.parameters) {
        result.emplace_back("\"");  // The parameter that follows becomes a string.
        ++at;
        continue;
      }
      const bool follows_paste = at > 0 && body[at - 1] == "##";
      const bool is_pasted = follows_paste || (at + 1 < body.size() && body[at + 1] == "##");
      Tokens piece{body[at]};
      if (const auto parameter = std::ranges::find(parameters, body[at]); parameter != parameters.end()) {
        const Tokens& argument = arguments[static_cast<size_t>(parameter - parameters.begin())];
        piece = is_pasted ? argument : expanded(argument);
      }
      const bool joins = follows_paste && !was_empty;
      was_empty = piece.empty() && !joins;
      spend_on(piece);
      if (joins && !piece.empty()) {
        result.back() = value_if_open(result.back()) + value_if_open(piece.front());
        spend_on({&result.back(), 1});
        piece.erase(piece.begin());
      }
      append(result, piece);
    }
    return result;
  }

  Tokens expanded(std::span<const std::string> tokens) {  // NOLINT(misc-no-recursion)
    constexpr size_t kMaxDepth = 200;
    spend_on(tokens);
    if (depth_ == kMaxDepth) has_given_up_ = true;

    ++depth_;
    Tokens result;
    while (!tokens.empty() && !has_given_up_) {
      const std::string& name = tokens[0];
      tokens = tokens.subspan(1);
      const auto macro = macros_.find(name);
      std::optional<std::vector<Tokens>> arguments;
      if (macro != macros_.end() && std::ranges::count(expanding_, name) == 0)
        arguments = macro->second.parameters ? take_arguments(tokens, macro->second) : std::vector<Tokens>{};
      if (!arguments) {
        result.push_back(name);
        continue;
      }
      const Tokens replacement = substituted(macro->second, *arguments);
      expanding_.push_back(name);
      append(result, expanded(replacement));
      expanding_.pop_back();
    }
    --depth_;
    return result;
  }

  NameTest may_be_predefined_;
  MacroValues open_macros_;
  std::map<std::string, Macro> macros_;
  std::vector<Block> open_{Block{}};
  Tokens expanding_;  // a macro is not expanded inside its own body
  size_t depth_ = 0;
  std::set<std::string> asked_for_;
  std::optional<std::pair<std::string, std::string>> last_default_;  // of the line before, if it gave one
  Preprocessed result_;
  bool has_given_up_ = false;
};

}  // namespace

std::optional<std::vector<std::string>> preprocessed(
    std::string_view text, const std::function<bool(const std::string&)>& may_be_predefined) {
  std::optional<Preprocessed> result = Preprocessor(may_be_predefined, {}).run(text);
  if (!result || result->has_include) return std::nullopt;
  return std::move(result->tokens);
}

std::optional<Preprocessed> preprocessed_with(std::string_view text, const MacroValues& open) {
  return Preprocessor(nullptr, open).run(text);
}

}  // namespace tunefarm
