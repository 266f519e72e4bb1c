#include "tests/cuda/ptx/parser.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>
#include <utility>

#include "tests/cuda/ptx/syntax.h"
#include "tests/cuda/threads.h"

namespace standin::ptx {
namespace {

constexpr size_t kAbsent = std::string_view::npos;

bool is_in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) ||
         std::string_view("_.$%=").find(letter) != kAbsent;
}

// Names with their modifiers, numbers and single signs.
std::vector<std::string> tokens_of(std::string_view source) {
  std::vector<std::string> tokens;
  while (!source.empty()) {
    size_t length = 0;
    while (length < source.size() && is_in_name(source[length]))
      length += source.substr(length + 1).starts_with("::") ? 3U : 1U;
    if (source.starts_with("//")) {
      length = source.find('\n');
    } else if (source.starts_with("/*")) {
      length = std::min(source.find("*/"), source.size()) + 2;
    } else if (!std::isspace(static_cast<unsigned char>(source[0]))) {
      tokens.emplace_back(source.substr(0, std::max<size_t>(length, 1)));
    }
    source.remove_prefix(std::clamp<size_t>(length, 1, source.size()));
  }
  return tokens;
}

// The one with the longest name that begins the instruction's.
Definition definition_of(const std::string& instruction) {
  Definition best{};
  for (const auto family :
       {scalar_instructions, conversion_instructions, load_instructions, synchronising_instructions,
        mbarrier_instructions, tma_instructions, mma_instructions, wgmma_instructions}) {
    for (const Definition& definition : family()) {
      if (definition.name.size() > best.name.size() &&
          (instruction + ".").starts_with(text(definition.name, ".")))
        best = definition;
    }
  }
  if (!best.define) fail_for_lack_of("this instruction");
  return best;
}

// 0f and 0d begin the bits of a float and of a double.
uint64_t number_of(const std::string& token) {
  const bool is_bits =
      token.size() > 2 && token[0] == '0' && std::string_view("fFdD").find(token[1]) != kAbsent;
  char* rest = nullptr;
  const uint64_t number = std::strtoull(token.c_str() + (is_bits ? 2 : 0), &rest, is_bits ? 16 : 0);
  if (*rest != '\0' && std::string_view(rest) != "U") fail_for_lack_of("numbers such as " + token);
  return number;
}

class Parser {
 public:
  Parser(std::string_view source, std::string_view constraints) : tokens_(tokens_of(source)) {
    for (const std::string& constraint : split(constraints, ',')) add_operand(constraint);
  }

  Statement statement() {
    while (at_ < tokens_.size()) {
      if (accept("{") || accept("}") || accept(";")) continue;
      if (tokens_[at_].starts_with(".reg")) {
        declare_locals();
      } else if (at_ + 1 < tokens_.size() && tokens_[at_ + 1] == ":") {
        if (!labels_.emplace(next(), statement_.size()).second) fail_for_lack_of("labels that repeat");
        accept(":");
      } else {
        statement_.push_back(instruction());
      }
    }
    for (const auto& [place, label] : branches_) {
      if (!labels_.contains(label)) fail_for_lack_of("branches out of a statement, as to " + label);
      statement_[place].target = labels_[label];
    }
    return std::move(statement_);
  }

 private:
  std::string next() { return at_ < tokens_.size() ? tokens_[at_++] : ";"; }

  bool accept(std::string_view token) {
    const bool is_next = at_ < tokens_.size() && tokens_[at_] == token;
    at_ += is_next;
    return is_next;
  }

  void pass(std::string_view token) {
    if (const std::string found = next(); found != token) fail_for_lack_of("the syntax at " + found);
  }

  void add_operand(const std::string& constraint) {
    static const std::map<char, uint8_t> bytes{{'h', 2}, {'r', 4}, {'f', 4}, {'l', 8}, {'d', 8}, {'n', 8}};
    if (!bytes.contains(constraint.back())) fail_for_lack_of("the constraint " + constraint);
    const bool is_output = constraint[0] == '=' || constraint[0] == '+';
    const size_t place = registers_.size();
    registers_[text("%", place)] = {is_output ? Term::kOutput : Term::kInput, bytes.at(constraint.back()),
                                    place};
  }

  void declare_locals() {
    std::string type = next();
    if (type == ".reg") type = next();
    const size_t digits = type.find_first_of("123456789");
    const auto bytes = static_cast<uint8_t>(
        digits == kAbsent ? 1 : std::stoi(type.substr(digits)) / 8 * (type.ends_with("x2") ? 2 : 1));
    if (bytes == 0 || bytes > 8) fail_for_lack_of("registers of " + type);
    do {
      if (locals_ == kMaxLocals) fail_for_lack_of("room for so many registers");
      registers_[next()] = {Term::kLocal, bytes, locals_++};
    } while (accept(","));
    pass(";");
  }

  Term term() {
    if (accept("-")) return {.value = 0 - number_of(next())};
    const std::string token = next();
    if (token == "_") return {Term::kSink};
    if (std::isdigit(static_cast<unsigned char>(token[0]))) return {.value = number_of(token)};
    if (const auto found = registers_.find(token); found != registers_.end()) return found->second;
    const std::optional<uint64_t> special = find_special(token.substr(token.starts_with("%%") ? 1 : 0));
    if (!special) fail_for_lack_of("the operand " + token);
    return {Term::kSpecial, 8, *special};
  }

  // Two results with a bar between them count as a vector.
  Terms terms() {
    const bool has_braces = accept("{");
    Terms list{term()};
    while (accept(has_braces ? "," : "|")) list.push_back(term());
    if (has_braces) pass("}");
    return list;
  }

  Operand operand() {
    if (!accept("[")) return {terms()};
    Address address{term()};
    if (accept("+")) address.offset = term();
    if (accept(",")) address.coordinates = terms();
    pass("]");
    return {{}, address};
  }

  Instruction instruction() {
    Instruction result;
    if (accept("@")) {
      result.guard_is_negated = accept("!");
      result.guard = term();
    }
    result.name = next();
    if (result.name == "bra" || result.name == "bra.uni") {
      branches_[statement_.size()] = next();
      return result;
    }
    const char* const before = std::exchange(running.thread->doing, result.name.c_str());
    const Definition definition = definition_of(result.name);
    std::vector<Operand> operands;
    if (!accept(";")) {
      do operands.push_back(operand());
      while (accept(","));
      pass(";");
    }
    Syntax syntax(split(result.name.substr(definition.name.size()), '.'), std::move(operands));
    result.action = definition.define(syntax);
    syntax.check_that_all_is_taken();
    running.thread->doing = before;
    return result;
  }

  std::vector<std::string> tokens_;
  size_t at_ = 0;
  std::map<std::string, Term> registers_;
  unsigned locals_ = 0;
  std::map<std::string, size_t> labels_;
  std::map<size_t, std::string> branches_;
  Statement statement_;
};

}  // namespace

Statement parse(std::string_view source, std::string_view constraints) {
  running.thread->doing = "asm";
  return Parser(source, constraints).statement();
}

}  // namespace standin::ptx
