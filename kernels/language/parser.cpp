#include <fmt/format.h>

#include <map>
#include <set>

#include "common/error.h"
#include "common/text.h"
#include "kernels/language/scanner.h"
#include "kernels/language/typing.h"

namespace tunefarm::kernels {
namespace {

constexpr size_t kMaxOperands = 64;
constexpr size_t kMaxNamedSizes = 32;
constexpr size_t kMaxAssignments = 64;
constexpr size_t kMaxTerms = 2000;

// A recursive descent parser that reads declarations and statements into one program.
class Parser {
 public:
  explicit Parser(Program& program) : program_(program) {}

  void read_shapes(Scanner& in) {
    while (!in.is_at_end()) {
      if (in.is_at_separator() || in.next().text == ",") {
        in.take();
        continue;
      }
      read_declaration(in, in.take_name("a declaration such as x[n] or A[m, k]"));
    }
  }

  // Reads all statements, with the operands of `inferred` treated as declared. Returns false if a name that
  // was read as a scalar is later assigned another shape. That operand is then appended to `inferred`, and
  // the caller must start again with a new parser.
  bool read_statements(Scanner& in, std::vector<Operand>& inferred) {
    for (const Operand& operand : inferred) program_.operands.push_back(operand);
    for (const Operand& operand : program_.operands) declared_.insert(operand.name);
    while (!in.is_at_end()) {
      if (in.is_at_separator()) {
        in.take();
      } else if (!read_assignment(in, inferred)) {
        return false;
      }
    }
    if (program_.assignments.empty()) in.fail_expecting("a statement such as y = a*x + y");
    return true;
  }

  // Fails if a declared operand is never used. The usual cause is a misspelt name in a statement, which would
  // silently become a new scalar.
  void require_all_used(const Scanner& declarations) const {
    for (const Operand& operand : program_.operands) {
      if (!operand.is_input && !operand.is_written)
        declarations.fail(declared_at_.at(operand.name), fmt::format("no statement uses '{}'", operand.name));
    }
  }

 private:
  Operand& add_operand(Scanner& in, const Token& name) {
    if (program_.operands.size() == kMaxOperands)
      in.fail(name, fmt::format("more than the limit of {} operands", kMaxOperands));
    if (is_size(name.text)) in.fail(name, fmt::format("'{}' is a size", name.text));
    if (find_operation(name.text) != nullptr) in.fail(name, fmt::format("'{}' is a function", name.text));
    return program_.operands.emplace_back(Operand{std::string(name.text)});
  }

  Operand* find(std::string_view name) { return const_cast<Operand*>(program_.find(std::string(name))); }
  Operand& find_or_add(Scanner& in, const Token& name) {
    Operand* known = find(name.text);
    return known != nullptr ? *known : add_operand(in, name);
  }

  [[nodiscard]] bool is_size(std::string_view name) const {
    return std::ranges::count(program_.sizes, name) > 0;
  }

  // Registers a size, unless it is known. Its name appears in the problem file's expressions, so it must not
  // clash with Python's words or with the tuning parameters, which are in capitals.
  void add_size(Scanner& in, const Token& name) {
    static const std::set<std::string_view> taken{
        "and",   "or",   "not", "in",  "if",  "else", "for",      "min",    "max",  "abs",   "int",   "float",
        "range", "list", "len", "sum", "any", "all",  "ceil_div", "device", "True", "False", "lambda"};
    if (is_size(name.text)) return;
    if (find(name.text) != nullptr)
      in.fail(name, fmt::format("'{}' is an operand, and cannot be a size", name.text));
    if (taken.contains(name.text) ||
        (name.text.size() > 1 &&
         std::ranges::none_of(name.text, [](unsigned char c) { return std::islower(c); })))
      in.fail(name,
              fmt::format("'{}' cannot name a size: Python's words are taken, and so are those in capitals",
                          name.text));
    if (program_.sizes.size() == kMaxNamedSizes)
      in.fail(name, fmt::format("more than the limit of {} sizes", kMaxNamedSizes));
    program_.sizes.emplace_back(name.text);
  }

  // Reads a product of integers and sizes, such as "2 * n". Each integer must be at least `minimum`.
  Extent read_extent(Scanner& in, int64_t minimum = 1) {
    Extent extent;
    do {
      if (in.next().kind == Token::Kind::kNumber) {
        const Token digits = in.take();
        const int64_t number = parse_number<int32_t>(digits.text).value_or(-1);
        extent = extent * Extent{std::max<int64_t>(number, 0)};
        if (number < minimum || extent.factor > INT32_MAX)
          in.fail(digits, fmt::format("expected a whole number from {} to {}", minimum, INT32_MAX));
      } else {
        const Token name = in.take_name("a size's name, or a whole number");
        add_size(in, name);
        extent = extent * Extent{1, {std::string(name.text)}};
      }
    } while (in.take_if("*"));
    return extent;
  }

  // Reads the extents and attributes that follow an operand's name.
  void read_declaration(Scanner& in, const Token& name) {
    if (find(name.text) != nullptr) in.fail(name, fmt::format("'{}' is declared twice", name.text));
    Operand& operand = add_operand(in, name);
    in.expect("[");
    do {
      if (operand.shape.size() == 3)
        in.fail(in.next(), "an operand has at most three extents: batch, rows and columns");
      operand.shape.push_back(read_extent(in));
    } while (in.take_if(","));
    in.expect("]");
    declared_at_.emplace(operand.name, name);
    while (in.next().kind == Token::Kind::kName) {
      const Token word = in.take_name("an attribute");
      // A name followed by "[" is no attribute, but begins the next declaration.
      if (in.next().text == "[") return read_declaration(in, word);
      read_attribute(in, word, operand);
    }
  }

  // Applies the attribute `word` to the operand, and reads its value if it takes one.
  void read_attribute(Scanner& in, const Token& word, Operand& operand) {
    const std::string name = lower_case(std::string(word.text));
    const size_t rank = operand.shape.size();
    if (const std::optional<ElementType> type = narrow_type_called(name)) {
      if (operand.narrow_type.value_or(*type) != *type)
        in.fail(word, fmt::format("'{}' has a type already", operand.name));
      operand.narrow_type = type;
      return;
    }
    const std::vector<std::string> known{"half", "bfloat16", "float8_e4m3", "float8_e5m2", "row",
                                         "col",  "ld",       "stride",      "offset"};
    if (std::ranges::count(known, name) == 0)
      in.fail(word, unknown_name("attribute", name, known) +
                        (name.starts_with("float") ? "; --precision is for all operands" : ""));
    if ((rank == 1 && (name == "row" || name == "col" || name == "ld")) || (rank == 2 && name == "stride"))
      in.fail(word, fmt::format("{} has no '{}'; it has '{}'", describe(operand.shape), name,
                                rank == 1 ? "stride" : "ld"));

    if (name == "row" || name == "col") {
      operand.is_column_major = name == "col";
    } else {
      in.expect("=");
      (name == "ld"       ? operand.leading
       : name == "stride" ? operand.stride
                          : operand.offset) = read_extent(in, name == "offset" ? 0 : 1);
    }
  }

  // Reads one statement and appends it to the program. Returns false as read_statements() does.
  bool read_assignment(Scanner& in, std::vector<Operand>& inferred) {
    in.taken_text();  // Discard the text before this statement.
    const Token name = in.take_name("the name of a result");
    if (program_.assignments.size() == kMaxAssignments)
      in.fail(name, fmt::format("more than the limit of {} statements", kMaxAssignments));
    const Token sign = in.next();
    if (sign.text != "=" && sign.text != "+=" && sign.text != "-=") in.fail_expecting("'=', '+=' or '-='");
    in.take();
    Node value = read_comparison(in);
    if (!in.is_at_separator()) in.fail_expecting("an operator or ';'");
    if (sign.text != "=")
      value = infix(in, sign, sign.text.substr(0, 1), read_name(in, name), std::move(value));

    Operand& target = find_or_add(in, name);
    // An undeclared target takes the shape of the first value assigned to it.
    const bool is_open = !declared_.contains(target.name) && !target.is_written;
    if (is_open && target.is_input && !value.shape.empty()) {
      inferred.push_back({target.name, value.shape});
      return false;
    }
    if (is_open) target.shape = value.shape;
    if (!value.shape.empty() && value.shape != target.shape)
      in.fail(sign, fmt::format("'{}' is {}, but is given {}", target.name, describe(target.shape),
                                describe(value.shape)));
    target.is_written = true;
    orientations_[target.name] = value.orientation;
    program_.assignments.push_back({target.name, std::move(value), in.taken_text()});
    return true;
  }

  // Returns make(), and reports a ShapeError from it as a mistake at the token `at`.
  template <class Make>
  static Node typed(Scanner& in, const Token& at, const Make& make) {
    try {
      return make();
    } catch (const ShapeError& error) {
      const bool lacks_shape = std::string_view(error.what()).ends_with("not a scalar");
      in.fail(at, error.what() +
                      std::string(lacks_shape ? "; a name is a scalar unless --shape declares it" : ""));
    }
  }

  static Node infix(Scanner& in, const Token& at, std::string_view name, Node left, Node right) {
    std::vector<Node> both;
    both.push_back(std::move(left));
    both.push_back(std::move(right));
    return typed(in, at, [&] { return apply_operation(*find_operation(name), std::move(both)); });
  }

  static bool is_next(const Scanner& in, Operation::Form form) {
    const Operation* operation = find_operation(in.next().text);
    return operation != nullptr && operation->form == form;
  }

  // Reads a whole expression. Comparisons have the lowest precedence, followed by sums, products and factors.
  Node read_comparison(Scanner& in) {
    Node left = read_sum(in);
    if (!is_next(in, Operation::Form::kComparison)) return left;
    const Token sign = in.take();
    Node compared = infix(in, sign, sign.text, std::move(left), read_sum(in));
    if (is_next(in, Operation::Form::kComparison))
      in.fail(in.next(), "comparisons do not chain; write (a < b) .* (b < c)");
    return compared;
  }

  Node read_sum(Scanner& in) {
    Node sum = read_product(in);
    while (is_next(in, Operation::Form::kSum)) {
      const Token sign = in.take();
      sum = infix(in, sign, sign.text, std::move(sum), read_product(in));
    }
    return sum;
  }

  // Reads a product. A leading minus applies to all of it, so that -A*B multiplies the operands as stored.
  Node read_product(Scanner& in) {
    if (in.next().text == "-") return read_negation(in, &Parser::read_product);
    Node product = read_factor(in);
    while (is_next(in, Operation::Form::kFactor) || is_next(in, Operation::Form::kTimes)) {
      const Token sign = in.take();
      product = infix(in, sign, sign.text, std::move(product), read_factor(in));
    }
    return product;
  }

  Node read_negation(Scanner& in, Node (Parser::*read_rest)(Scanner&)) {
    const Token sign = in.take();
    std::vector<Node> rest;
    rest.push_back(nested(in, read_rest));
    return typed(in, sign, [&] { return apply_operation(*find_operation("-", 1), std::move(rest)); });
  }

  // Calls `read`, with a limit on the depth of recursion.
  Node nested(Scanner& in, Node (Parser::*read)(Scanner&)) {
    constexpr int kMaxNesting = 64;
    if (++nesting_ > kMaxNesting)
      in.fail(in.next(), fmt::format("it is nested more than {} deep", kMaxNesting));
    Node inner = (this->*read)(in);
    --nesting_;
    return inner;
  }

  // Reads a negation, a parenthesized expression, a number, a call or a name.
  Node read_factor(Scanner& in) {
    if (++terms_ > kMaxTerms) in.fail(in.next(), fmt::format("more than the limit of {} terms", kMaxTerms));
    if (in.next().text == "-") return read_negation(in, &Parser::read_factor);
    if (in.take_if("(")) {
      Node inner = nested(in, &Parser::read_comparison);
      in.expect(")");
      return inner;
    }
    if (in.next().kind == Token::Kind::kNumber) {
      const Token digits = in.take();
      const std::optional<double> number = parse_number<double>(digits.text);
      if (!number) in.fail(digits, "this number is out of range");
      return {.kind = Node::Kind::kNumber, .number = *number};
    }

    const Token name = in.take_name("a name, a number or '('");
    if (const Operation* operation = find_operation(name.text)) return read_call(in, name, *operation);
    if (in.next().text == "[") in.fail(in.next(), "elements cannot be picked; shapes belong in --shape");
    if (in.next().text != "(") return read_name(in, name);

    // This is a call of an unknown function.
    std::vector<std::string> known;
    for (const Operation& operation : operations()) {
      if (is_identifier(operation.name)) known.emplace_back(operation.name);
    }
    in.fail(name, name.text == "sum" ? "write reduce<sum>(a)"
                                     : unknown_name("function", std::string(name.text), known));
  }

  // Returns the node for a size or an operand. An unknown name becomes a new scalar operand.
  Node read_name(Scanner& in, const Token& name) {
    if (is_size(name.text)) return {.kind = Node::Kind::kSize, .name = std::string(name.text)};
    Operand& operand = find_or_add(in, name);
    operand.is_input = operand.is_input || !operand.is_written;
    return {.kind = Node::Kind::kOperand,
            .shape = operand.shape,
            .name = operand.name,
            .orientation = orientations_[operand.name]};
  }

  // Reads "<sum>", "<min>" or "<max>". The names are listed in the order of Fold.
  static Fold read_fold(Scanner& in) {
    const std::vector<std::string> names{"sum", "min", "max"};
    if (!in.take_if("<")) in.fail_expecting("<sum>, <min> or <max>");
    const Token word = in.take_name("sum, min or max");
    const auto found = std::ranges::find(names, word.text);
    if (found == names.end()) in.fail(word, unknown_name("reduction", std::string(word.text), names));
    in.expect(">");
    return static_cast<Fold>(found - names.begin());
  }

  // Reads the rest of a call after the function's name: a reduction's operator, the arguments, and the
  // numbers of copies for repmat.
  Node read_call(Scanner& in, const Token& name, const Operation& operation) {
    using enum Operation::Form;
    const Operation::Form form = operation.form;
    const Fold fold =
        form == kReduce || form == kReduceRows || form == kReduceColumns ? read_fold(in) : Fold::kSum;
    const auto expect = [&](std::string_view sign) {
      if (!in.take_if(sign)) in.fail_expecting(fmt::format("'{}', as in {}", sign, operation.usage));
    };

    expect("(");
    std::vector<Node> arguments;
    arguments.push_back(nested(in, &Parser::read_comparison));
    if (operation.arity == 2 || form == kDot || form == kOuter) {
      expect(",");
      arguments.push_back(nested(in, &Parser::read_comparison));
    }
    Shape copies;
    while (form == kRepeat && copies.size() < 2) {
      expect(",");
      copies.push_back(read_extent(in));
    }
    expect(")");

    return typed(in, name, [&] {
      return form == kRepeat ? repeated(std::move(arguments[0]), copies[0], copies[1])
                             : apply_operation(operation, std::move(arguments), fold);
    });
  }

  Program& program_;
  std::set<std::string> declared_;
  int nesting_ = 0;
  size_t terms_ = 0;
  std::map<std::string, Token> declared_at_;
  std::map<std::string, Orientation> orientations_;  // of the value that each operand was last assigned
};

}  // namespace

Program parse_program(const std::string& statements, const std::string& shapes) {
  // Parse again from the start each time that another operand's shape is inferred.
  for (std::vector<Operand> inferred;;) {
    Program program;
    Parser parser(program);
    Scanner declarations(shapes, "--shape");
    parser.read_shapes(declarations);
    Scanner text(statements, "--statement");
    if (!parser.read_statements(text, inferred)) continue;
    parser.require_all_used(declarations);
    return program;
  }
}

}  // namespace tunefarm::kernels
