#include "problem/c_preprocessor.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "common/text.h"
#include "problem/c_condition.h"
#include "problem/c_reader.h"

namespace tunefarm {
namespace {

class Preprocessor {
 public:
  using Tokens = std::vector<std::string>;

  explicit Preprocessor(const std::function<bool(const std::string&)>& may_be_predefined)
      : may_be_predefined_(may_be_predefined) {}

  std::optional<Tokens> run(std::string_view text) {
    Tokens code;
    Tokens unexpanded;  // the lines since the last directive, over which a macro's arguments may run
    for (CReader reader(text); const std::optional<CodeLine> line = reader.next();) {
      if (line->directive) {
        append(code, expanded(std::exchange(unexpanded, {})));
        obey(*line);
      } else if (open_.back().may_be_live) {
        append(unexpanded, tokens_of(without_literals(line->text)));
      }
    }
    append(code, expanded(unexpanded));
    if (has_given_up_) return std::nullopt;
    return code;
  }

 private:
  static constexpr const char* kUnknown = "?";

  struct Macro {
    std::optional<Tokens> parameters;  // only of a function-like macro
    Tokens body;
    bool is_in_doubt = false;  // it may have another body, or none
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

  void obey(const CodeLine& line) {
    if (line.is_conditional()) {
      branch(line);
      return;
    }
    if (!open_.back().may_be_live) return;
    if (line.directive == Directive::kInclude || line.directive == Directive::kImport) has_given_up_ = true;
    if (line.directive == Directive::kDefine || line.directive == Directive::kUndef) redefine(line);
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
    if (block.is_settled) return;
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
      macros_[name] = {parameters, {close + 1, tokens.end()}};
    } else {
      macros_[name] = {.body = {tokens.begin() + 1, tokens.end()}};
    }
  }

  // Returns the value of `defined name`, as a token.
  [[nodiscard]] std::string value_of_defined(const std::string& name) const {
    const auto macro = macros_.find(name);
    if (macro == macros_.end()) return may_be_predefined_(name) ? kUnknown : "0";
    return macro->second.is_in_doubt ? kUnknown : "1";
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
    for (std::string& token : condition) {
      if (is_identifier(token) && !may_be_predefined_(token)) token = "0";
    }
    return truth_of_condition(condition);
  }

  // Returns the arguments in the brackets that begin `tokens`, and moves past them. Returns nothing if there
  // are no such brackets.
  static std::optional<std::vector<Tokens>> take_arguments(std::span<const std::string>& tokens) {
    if (tokens.empty() || tokens[0] != "(") return std::nullopt;
    std::vector<Tokens> arguments(1);
    int depth = 0;
    for (size_t at = 1; at < tokens.size(); ++at) {
      if (depth == 0 && tokens[at] == ")") {
        tokens = tokens.subspan(at + 1);
        return arguments;
      }
      depth += tokens[at] == "(" ? 1 : (tokens[at] == ")" ? -1 : 0);
      if (depth == 0 && tokens[at] == ",") {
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
    if (!parameters.empty() && parameters.size() != arguments.size()) return {kUnknown};
    const Tokens& body = macro.body;
    Tokens result;
    bool was_empty = true;
    for (size_t at = 0; at < body.size(); ++at) {
      if (body[at] == "##") continue;
      const bool follows_paste = at > 0 && body[at - 1] == "##";
      const bool is_pasted = follows_paste || (at + 1 < body.size() && body[at + 1] == "##");
      Tokens piece{body[at]};
      if (const auto parameter = std::ranges::find(parameters, body[at]); parameter != parameters.end()) {
        const Tokens& argument = arguments[static_cast<size_t>(parameter - parameters.begin())];
        piece = is_pasted ? argument : expanded(argument);
      }
      const bool joins = follows_paste && !was_empty;
      was_empty = piece.empty() && !joins;
      if (joins && !piece.empty()) {
        result.back() += piece.front();
        piece.erase(piece.begin());
      }
      append(result, piece);
    }
    return result;
  }

  Tokens expanded(std::span<const std::string> tokens) {  // NOLINT(misc-no-recursion)
    constexpr size_t kMaxDepth = 200;
    constexpr size_t kMaxTokensRead = 1'000'000;
    tokens_read_ += tokens.size();
    if (depth_ == kMaxDepth || tokens_read_ > kMaxTokensRead) has_given_up_ = true;

    ++depth_;
    Tokens result;
    while (!tokens.empty() && !has_given_up_) {
      const std::string& name = tokens[0];
      tokens = tokens.subspan(1);
      const auto macro = macros_.find(name);
      std::optional<std::vector<Tokens>> arguments;
      if (macro != macros_.end() && std::ranges::count(expanding_, name) == 0)
        arguments = macro->second.parameters ? take_arguments(tokens) : std::vector<Tokens>{};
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

  const std::function<bool(const std::string&)>& may_be_predefined_;
  std::map<std::string, Macro> macros_;
  std::vector<Block> open_{Block{}};
  Tokens expanding_;  // a macro is not expanded inside its own body
  size_t depth_ = 0;
  size_t tokens_read_ = 0;
  bool has_given_up_ = false;
};

}  // namespace

std::optional<std::vector<std::string>> preprocessed(
    std::string_view text, const std::function<bool(const std::string&)>& may_be_predefined) {
  return Preprocessor(may_be_predefined).run(text);
}

}  // namespace tunefarm
