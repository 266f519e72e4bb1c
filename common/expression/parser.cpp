#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>

#include "common/expression/syntax.h"

namespace tunefarm::syntax {
namespace {

struct Infix {
  std::string_view symbol;
  Op op;
  int level;  // a higher one binds more tightly
};

constexpr std::array<Infix, 11> kInfixes{{{"|", Op::kBitOr, 0},
                                          {"^", Op::kBitXor, 1},
                                          {"&", Op::kBitAnd, 2},
                                          {"<<", Op::kShiftLeft, 3},
                                          {">>", Op::kShiftRight, 3},
                                          {"+", Op::kAdd, 4},
                                          {"-", Op::kSubtract, 4},
                                          {"*", Op::kMultiply, 5},
                                          {"/", Op::kDivide, 5},
                                          {"//", Op::kFloorDivide, 5},
                                          {"%", Op::kModulo, 5}}};
constexpr std::array<std::pair<std::string_view, Op>, 7> kComparisons{{{"==", Op::kEqual},
                                                                       {"!=", Op::kUnequal},
                                                                       {"<", Op::kLess},
                                                                       {"<=", Op::kAtMost},
                                                                       {">", Op::kGreater},
                                                                       {">=", Op::kAtLeast},
                                                                       {"in", Op::kIn}}};
// The tokens of two characters.
constexpr std::array<std::string_view, 10> kPairs{"**", "//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
constexpr std::array<std::string_view, 8> kKeywords{"and", "or", "not", "in", "if", "else", "for", "lambda"};
// C's operators with their Python spellings, for error messages.
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kHabitsFromC{
    {{"&&", "and"}, {"||", "or"}, {"!", "not"}, {"=", "=="}, {"?", "a if c else b"}}};

bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }
bool starts_name(char letter) {
  return std::isalpha(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// Parses a decimal or hexadecimal integer, or a floating-point number. Underscores are ignored.
Value number_from(std::string_view token) {
  std::string digits(token);
  std::erase(digits, '_');
  const bool hexadecimal = digits.starts_with("0x");
  const char* first = digits.data() + (hexadecimal ? 2 : 0);
  const char* last = digits.data() + digits.size();
  int64_t integer = 0;
  const auto [end, error] = std::from_chars(first, last, integer, hexadecimal ? 16 : 10);
  if (end == last && error == std::errc()) return Value(integer);
  if (end == last && first != last) throw Fault(fmt::format("{} does not fit 64 bits", token));
  double floating = 0;
  const auto read = std::from_chars(digits.data(), last, floating);
  if (read.ptr != last || read.ec != std::errc()) throw Fault(fmt::format("'{}' is not a number", token));
  return Value(floating);
}

void check_nesting(int depth) {
  if (depth > kMaxNesting) throw Fault(fmt::format("nested more than {} deep", kMaxNesting));
}

// Appends a child. It limits the tree's height, so that recursion over the tree cannot overflow the stack.
void adopt(Node& parent, Node child) {
  parent.height = std::max(parent.height, child.height + 1);
  check_nesting(parent.height);
  parent.children.push_back(std::move(child));
}

template <class... Children>
Node node_of(Op op, Children... children) {
  Node node;
  node.op = op;
  (adopt(node, std::move(children)), ...);
  return node;
}

Node constant_node(Value value) {
  Node node;
  node.constant = std::move(value);
  return node;
}

// A recursive descent parser with one token of look-ahead. Each parsing method is a level of Python's
// grammar.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) { advance(); }

  // Parses the entire text as one expression.
  Node whole() {
    Node node = choice();
    if (!token_.empty()) unexpected("an operator");
    return node;
  }

 private:
  using Level = Node (Parser::*)();

  // Returns the end of the token that begins at `start`. A name may contain dots, as "device.type" does.
  [[nodiscard]] size_t token_end(size_t start) const {
    const auto at = [&](size_t i) { return i < text_.size() ? text_[i] : '\0'; };
    const char first = at(start);
    size_t end = start + 1;
    if (first == '\'' || first == '"') {
      end = text_.find(first, end);
      if (end == std::string_view::npos) throw Fault("a quote is not closed");
      return end + 1;
    }

    const bool number = is_digit(first) || (first == '.' && is_digit(at(end)));
    if (number || starts_name(first)) {
      const auto exponent_sign = [&] {
        return number && at(start + 1) != 'x' && (at(end) == '-' || at(end) == '+') &&
               (at(end - 1) == 'e' || at(end - 1) == 'E');
      };
      while (starts_name(at(end)) || is_digit(at(end)) || at(end) == '.' || exponent_sign()) ++end;
      return end;
    }

    // Keep the bytes of a UTF-8 character together, so that an error message can quote it.
    while (static_cast<unsigned char>(first) >= 0x80 && static_cast<unsigned char>(at(end)) >= 0x80) ++end;
    return std::ranges::count(kPairs, text_.substr(start, 2)) > 0 ? end + 1 : end;
  }

  // Moves to the next token, and returns the one that was current.
  std::string_view advance() {
    const std::string_view passed = token_;
    start_ = std::min(text_.find_first_not_of(" \t\r\n", start_ + token_.size()), text_.size());
    token_ = start_ == text_.size() ? std::string_view() : text_.substr(start_, token_end(start_) - start_);
    return passed;
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) unexpected(fmt::format("'{}'", token));
  }

  [[noreturn]] void unexpected(const std::string& wanted) const {
    if (token_.empty()) throw Fault(fmt::format("expected {} at the end", wanted));
    for (const auto& [habit, python] : kHabitsFromC) {
      if (token_ == habit) throw Fault(fmt::format("'{}' is written '{}' here, as in Python", habit, python));
    }
    throw Fault(fmt::format("expected {} but found '{}' at column {}", wanted, token_, start_ + 1));
  }

  // Parses at `level`, with a limit on the depth of recursion.
  Node nested(Level level) {
    check_nesting(++depth_);
    Node node = (this->*level)();
    --depth_;
    return node;
  }

  // Parses a conditional expression, "a if c else b", which has the lowest precedence.
  Node choice() {
    Node then = disjunction();
    if (!accept("if")) return then;
    Node condition = disjunction();
    expect("else");
    return node_of(Op::kChoice, std::move(condition), std::move(then), nested(&Parser::choice));
  }

  // Parses operands separated by `word` into one node. A single operand is returned as it is.
  Node joined(std::string_view word, Op op, Level operand) {
    Node first = (this->*operand)();
    if (token_ != word) return first;
    Node node = node_of(op, std::move(first));
    while (accept(word)) adopt(node, (this->*operand)());
    return node;
  }

  Node disjunction() { return joined("or", Op::kOr, &Parser::conjunction); }
  Node conjunction() { return joined("and", Op::kAnd, &Parser::negation); }
  Node negation() { return accept("not") ? node_of(Op::kNot, nested(&Parser::negation)) : comparisons(); }

  // Consumes a comparison operator, if one is next.
  std::optional<Op> comparison() {
    if (accept("not")) {
      expect("in");
      return Op::kNotIn;
    }
    for (const auto& [symbol, op] : kComparisons) {
      if (accept(symbol)) return op;
    }
    return std::nullopt;
  }

  Node comparisons() {
    Node first = arithmetic(0);
    std::optional<Op> op = comparison();
    if (!op) return first;
    Node chain = node_of(Op::kChain, std::move(first));
    for (; op; op = comparison()) adopt(chain, node_of(*op, arithmetic(0)));
    return chain;
  }

  // Parses the binary operators of `min_level` and above by precedence climbing. All are left-associative.
  Node arithmetic(int min_level) {
    Node left = signed_operand();
    while (true) {
      const auto* infix = std::ranges::find(kInfixes, token_, &Infix::symbol);
      if (infix == kInfixes.end() || infix->level < min_level) return left;
      advance();
      left = node_of(infix->op, std::move(left), arithmetic(infix->level + 1));
    }
  }

  // Parses unary operators, subscripts and "**". As in Python, -a ** b is -(a ** b).
  Node signed_operand() {
    if (accept("-")) return node_of(Op::kNegate, nested(&Parser::signed_operand));
    if (accept("~")) return node_of(Op::kInvert, nested(&Parser::signed_operand));
    if (accept("+")) return nested(&Parser::signed_operand);
    Node base = atom();
    while (accept("[")) {
      base = node_of(Op::kIndex, std::move(base), nested(&Parser::choice));
      expect("]");
    }
    return accept("**") ? node_of(Op::kPower, std::move(base), nested(&Parser::signed_operand)) : base;
  }

  std::string name() {
    if (token_.empty() || !starts_name(token_[0]) || std::ranges::count(kKeywords, token_) > 0) {
      unexpected("a value");
    }
    return std::string(advance());
  }

  // Parses a literal, a list, a parenthesized expression, a variable or a call. A tuple becomes a list.
  Node atom() {
    if (accept("True")) return constant_node(Value(true));
    if (accept("False")) return constant_node(Value(false));
    if (accept("[")) return items("]").list;
    if (accept("(")) {
      Items inside = items(")");
      return inside.bare ? std::move(inside.list.children[0]) : std::move(inside.list);
    }

    const char first = token_.empty() ? ' ' : token_[0];
    if (is_digit(first) || first == '.') return constant_node(number_from(advance()));
    if (first == '\'' || first == '"') {
      const std::string_view quoted = advance();
      return constant_node(Value(std::string(quoted.substr(1, quoted.size() - 2))));
    }

    const std::string called = name();
    Node node = node_of(Op::kName);
    if (accept("(")) {
      node = items(")").list;
      // In sum(x for x in y), the comprehension is the call's only argument.
      if (node.op == Op::kFor) node = node_of(Op::kCall, std::move(node));
      node.op = Op::kCall;
      node.slot = find_function(called, node.children.size());
    }
    node.name = called;
    return node;
  }

  struct Items {
    Node list;          // kList, or kFor for a comprehension
    bool bare = false;  // one item and no comma
  };

  // Parses comma-separated items, or a comprehension, up to and including `closer`.
  Items items(std::string_view closer) {
    Items result{node_of(Op::kList)};
    while (!accept(closer)) {
      Node item = nested(&Parser::choice);
      if (result.list.children.empty() && token_ == "for") {
        result.list = clauses(std::move(item), 0);
        expect(closer);
        break;
      }
      adopt(result.list, std::move(item));
      if (accept(",")) continue;
      expect(closer);
      result.bare = result.list.children.size() == 1;
      break;
    }
    return result;
  }

  // Parses the "for" and "if" clauses of a comprehension into nested nodes, the innermost of which yields
  // `element`. `count` is the number of clauses so far.
  Node clauses(Node element, int count) {
    check_nesting(count);
    Node clause = node_of(Op::kIf);
    if (accept("for")) {
      clause.op = Op::kFor;
      clause.name = name();
      expect("in");
    } else if (!accept("if")) {
      return node_of(Op::kYield, std::move(element));
    }
    adopt(clause, nested(&Parser::disjunction));
    adopt(clause, clauses(std::move(element), count + 1));
    return clause;
  }

  std::string_view text_;
  std::string_view token_;  // empty at the end
  size_t start_ = 0;
  int depth_ = 0;
};

// Assigns each variable its slot, and turns uses of loop variables into kLoopName. This is a separate pass
// after parsing, because a comprehension declares its variable after the uses.
void resolve_names(Node& node, std::vector<std::string>& loop_names, std::vector<std::string>& free_names) {
  if (node.op == Op::kName) {
    if (const auto loop = std::find(loop_names.rbegin(), loop_names.rend(), node.name);
        loop != loop_names.rend()) {
      node.op = Op::kLoopName;
      node.slot = static_cast<size_t>(loop_names.rend() - loop) - 1;
      return;
    }
    node.slot = static_cast<size_t>(std::ranges::find(free_names, node.name) - free_names.begin());
    if (node.slot == free_names.size()) free_names.push_back(node.name);
  } else if (node.op == Op::kFor) {
    resolve_names(node.children[0], loop_names, free_names);
    loop_names.push_back(node.name);
    resolve_names(node.children[1], loop_names, free_names);
    loop_names.pop_back();
  } else {
    for (Node& child : node.children) resolve_names(child, loop_names, free_names);
  }
}

}  // namespace

Tree parse(const std::string& text) {
  if (text.size() > kMaxCharacters) throw Fault(fmt::format("longer than {} characters", kMaxCharacters));
  return tree_of(text, Parser(text).whole());
}

Tree tree_of(std::string text, Node root) {
  Tree tree{std::move(text), std::move(root), {}};
  std::vector<std::string> loop_names;
  resolve_names(tree.root, loop_names, tree.names);
  return tree;
}

}  // namespace tunefarm::syntax
