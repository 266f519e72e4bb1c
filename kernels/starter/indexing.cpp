#include "kernels/starter/indexing.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "common/text.h"

namespace tunefarm::starter {
namespace {

using Number = std::optional<Polynomial>;

// The guesses go through all reaches and guards many times, which is paid for as each is noted.
constexpr size_t kStepsOfAFinding = 500;

// A place in a buffer, or in one of the kernel's own arrays.
struct Pointer {
  std::string buffer;            // empty for such an array
  Number offset = Polynomial();  // in the buffer's elements
  double element_bytes = 1;      // of the buffer
  double step = 1;               // how many of those elements it points to, as a float4* does to 4
  std::vector<Number> sides;     // of a local array, for the subscripts that are still to come
};

// All that is known of an expression. It may be nothing.
struct Operand {
  Number number;
  std::optional<Pointer> pointer;
  std::string variable;            // if it is one
  std::optional<Pointer> address;  // if it is an element of a buffer
  size_t reach = 0;                // of that element, as an index of Indexing::reaches
};

int precedence_of(const std::string& operation) {
  constexpr std::array kLevels{"||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"};
  if (operation.size() > 2) return 0;
  const auto* level =
      std::ranges::find_if(kLevels, [&](const char* each) { return is_one_of(operation, each); });
  return level == kLevels.end() ? 0 : static_cast<int>(level - kLevels.begin()) + 1;
}

Number integer_literal(std::string_view token) {
  token = token.substr(0, token.find_last_not_of("uUlL") + 1);
  const bool is_hexadecimal = token.starts_with("0x") || token.starts_with("0X");
  if (is_hexadecimal) token.remove_prefix(2);
  uint32_t value = 0;
  const auto [end, error] = std::from_chars(token.begin(), token.end(), value, is_hexadecimal ? 16 : 10);
  return error == std::errc() && end == token.end() ? Number(value) : std::nullopt;
}

bool is_known_and_running(const Number& number) { return number && is_running(*number); }

// Walks through a kernel once, and into the functions that it calls. It takes every branch, and gives a
// loop's counter a running symbol.
class Walker {
 public:
  explicit Walker(const Unit& unit) : unit_(unit), code_(unit.code()) {}

  Indexing walk(const Function& kernel) {
    for (const size_t at : unit_.globals()) declare_globals(at, kernel);
    globals_ = std::exchange(frame_.variables, {});
    for (const TemplateParameter& parameter : kernel.template_parameters)
      globals_[parameter.name].value.number = Polynomial::of(knob_of_template_value(parameter.name));
    read_attributes(kernel.head);

    for (const Variable& formal : kernel.formals) {
      Operand& value = frame_.variables[formal.name].value;
      if (formal.is_pointer) {
        const auto lanes = static_cast<double>(formal.type.lanes);
        value.pointer = {formal.name, Polynomial(), static_cast<double>(formal.type.bytes()) / lanes, lanes};
      } else if (formal.type.is_integer() && formal.type.lanes == 1) {
        value.number = Polynomial::of(symbol_of_argument(formal.name));
      }
    }
    calls_.push_back(&kernel);
    walk_statements(kernel.body);
    return std::move(found_);
  }

 private:
  struct Binding {
    Operand value;
    size_t branches = 0;  // how many were open where it was last set
  };
  struct Loop {
    size_t end;
    Number rounds;
    // The variables that its body advances have a running symbol added. Its range shows at the advance.
    std::map<std::string, std::string> advanced;
  };
  // The state of one function's walk.
  struct Frame {
    std::map<std::string, Binding> variables;
    std::vector<size_t> branch_ends;
    std::vector<Loop> loops;
    Polynomial outer_rounds = 1;
    std::optional<Operand> result;
  };

  // Arithmetic

  // Returns the value unless it has grown too large to follow.
  Number handy(const Polynomial& value) {
    constexpr size_t kStepsOfATerm = 30;
    code_.effort().spend(kStepsOfATerm * (1 + value.terms().size()));
    return value.is_handy() ? Number(value) : std::nullopt;
  }

  std::string new_running_symbol() { return fmt::format("@{}", ++running_symbols_); }

  // Returns a value that runs from 0 up to `highest`.
  Number up_to(const Number& highest) {
    const std::string symbol = new_running_symbol();
    if (highest) found_.highest[symbol] = *highest;
    return Polynomial::of(symbol);
  }

  Number quotient(const Polynomial& left, const Polynomial& right) {
    if (!right.is_one_term() || is_running(right)) return std::nullopt;
    const Polynomial exact = left * right.inverse();
    return exact.is_constant() ? Polynomial(std::trunc(exact.value_at({}))) : handy(exact);
  }

  Number arithmetic(const std::string& operation, const Number& left, const Number& right) {
    constexpr double kWidestShift = 31;
    if (right && (operation == "%" || operation == "&")) {
      if (operation == "&" && !right->is_constant() && right->is_one_term()) return std::nullopt;
      if (operation == "&" && right->positive_terms() == Polynomial()) return left;  // It rounds down.
      return up_to(operation == "%" ? *right - 1 : *right);
    }
    if (!left || !right) return std::nullopt;
    code_.effort().spend(left->terms().size() * right->terms().size());
    if (operation == "+" || operation == "|") return handy(*left + *right);
    if (operation == "-") return handy(*left - *right);
    if (operation == "*") return handy(*left * *right);
    if (operation == "/") return quotient(*left, *right);
    if (!is_one_of(operation, "<< >>") || !right->is_constant()) return std::nullopt;
    const double power = std::exp2(std::clamp(right->value_at({}), 0.0, kWidestShift));
    return operation == "<<" ? handy(*left * power) : quotient(*left, power);
  }

  Pointer moved(Pointer pointer, const Number& by) {
    pointer.offset = arithmetic("+", pointer.offset, arithmetic("*", by, pointer.step));
    return pointer;
  }

  void note_guard(const Number& value, const Number& bound) {
    if (!is_known_and_running(value) || !bound || is_running(*bound)) return;
    code_.effort().spend(kStepsOfAFinding);
    found_.guards.push_back({*value, *bound});
  }

  Operand combined(const std::string& operation, const Operand& left, const Operand& right) {
    if (is_one_of(operation, "< > <= >=")) {
      note_guard(left.number, right.number);
      note_guard(right.number, left.number);
    }
    if (left.pointer && is_one_of(operation, "+ -"))
      return {.pointer = moved(*left.pointer, arithmetic(operation, 0, right.number))};
    if (right.pointer && operation == "+") return {.pointer = moved(*right.pointer, left.number)};
    return {arithmetic(operation, left.number, right.number)};
  }

  // Returns the one of two alternatives that is likely to reach further.
  static Operand further_of(const Operand& one, const Operand& other) {
    if (one.pointer || other.pointer) return {.pointer = one.pointer ? one.pointer : other.pointer};
    if (!one.number || !other.number) return {};
    if (is_running(*one.number) != is_running(*other.number))
      return {is_running(*one.number) ? one.number : other.number};
    return {one.number->value_at({}) >= other.number->value_at({}) ? one.number : other.number};
  }

  // Memory

  Polynomial rounds_so_far() {
    Polynomial rounds = frame_.outer_rounds;
    for (const Loop& loop : frame_.loops)
      rounds = arithmetic("*", rounds, loop.rounds.value_or(1).positive_terms()).value_or(rounds);
    return rounds;
  }

  // Notes a read of `width` times what the pointer points to, and returns the element.
  Operand element_at(const Pointer& pointer, double width = 1) {
    if (pointer.buffer.empty()) return {};
    code_.effort().spend(kStepsOfAFinding);
    found_.reaches.push_back({.buffer = pointer.buffer,
                              .index = arithmetic("+", pointer.offset, width * pointer.step - 1),
                              .rounds = rounds_so_far()});
    return {.address = pointer, .reach = found_.reaches.size() - 1};
  }

  void note_write(const Operand& element, bool reads_too) {
    if (!element.address) return;
    found_.reaches[element.reach].writes = true;
    found_.reaches[element.reach].reads = reads_too;
  }

  Operand subscripted(Pointer pointer, const Number& index) {
    if (pointer.sides.empty()) return element_at(moved(pointer, index));
    for (size_t axis = 0; axis < kAxes; ++axis) {
      Number& side = found_.axes[axis].local_array;
      if (!side && index == Polynomial::of(local_id(axis))) side = pointer.sides[0];
    }
    pointer.sides.erase(pointer.sides.begin());
    return {.pointer = pointer.sides.empty() ? std::nullopt : std::optional(pointer)};
  }

  static Operand cast(Operand value, const Type& type) {
    if (value.pointer && type.is_pointer)
      value.pointer->step = static_cast<double>(type.bytes()) / value.pointer->element_bytes;
    return {value.number, value.pointer};
  }

  // Variables

  Operand value_of(const std::string& name) {
    Operand value{Polynomial::of(name)};  // What is not declared is a knob.
    if (const auto own = frame_.variables.find(name); own != frame_.variables.end()) {
      value = own->second.value;
    } else if (const auto global = globals_.find(name); global != globals_.end()) {
      value = global->second.value;
    }
    value.variable = name;
    return value;
  }

  void bind(const std::string& name, const Operand& value) {
    frame_.variables[name] = {{value.number, value.pointer}, frame_.branch_ends.size()};
  }

  void declare(const Variable& variable) {
    Operand value = evaluate(variable.initializer);
    std::vector<Number> sides;
    for (const Range& side : variable.dimensions) {
      sides.push_back(evaluate(side).number);
      found_.in_array_sides.merge(sides.back().value_or(0).symbols());
    }
    if (variable.is_extern && variable.is_local) {
      value.pointer = {kSharedMemory, Polynomial(), 1, static_cast<double>(variable.type.bytes())};
    } else if (!sides.empty() && sides.size() <= kAxes && variable.is_local) {
      value.pointer = Pointer{.sides = std::move(sides)};
    }
    bind(variable.name, value);
  }

  void declare_globals(size_t at, const Function& kernel) {
    for (const Variable& variable : unit_.declaration_at(at).value_or(Declaration{}).variables) {
      declare(variable);
      if (!variable.initializer.empty() || !code_.has({at, at + 2}, "__constant__") ||
          !code_.has(kernel.body, variable.name))
        continue;
      Number count = static_cast<double>(variable.type.lanes);
      for (const Range& side : variable.dimensions) count = arithmetic("*", count, evaluate(side).number);
      if (count) found_.constants.emplace_back(variable, *count);
    }
  }

  // Handles `variable += amount` in a loop that knows of it. Returns whether there is such a loop.
  bool advance_in_loop(const Operand& target, const Number& amount) {
    if (frame_.loops.empty() || !frame_.loops.back().advanced.contains(target.variable)) return false;
    const Loop& loop = frame_.loops.back();
    const std::string& symbol = loop.advanced.at(target.variable);
    const Number more = arithmetic("*", amount, arithmetic("-", loop.rounds, 1));
    const Number so_far = found_.highest.contains(symbol) ? found_.highest.at(symbol) : Polynomial();
    if (const Number highest = arithmetic("+", so_far, more)) found_.highest[symbol] = *highest;
    return true;
  }

  Operand assign(const Operand& target, const std::string& operation, const Operand& source) {
    note_write(target, operation != "=");
    if (target.variable.empty() || (operation == "+=" && advance_in_loop(target, source.number)))
      return target;
    // A branch that changes an index mostly brings it back into its range, as at an image's edge.
    const auto old = frame_.variables.find(target.variable);
    const bool is_in_branch =
        old != frame_.variables.end() && old->second.branches < frame_.branch_ends.size();
    if (is_in_branch && is_known_and_running(target.number)) return target;
    bind(target.variable,
         operation == "=" ? source : combined(operation.substr(0, operation.size() - 1), target, source));
    return source;
  }

  // Calls

  // Returns the value of get_global_id(axis), threadIdx.x and their like, or nothing for another name.
  Number grid_value(const std::string& name, size_t axis) {
    Indexing::Axis& use = found_.axes.at(axis);
    const Polynomial side = Polynomial::of(local_size(axis));
    if (is_one_of(name, "get_local_size blockDim")) return side;
    if (is_one_of(name, "get_num_groups gridDim")) return Polynomial::of(group_count(axis));
    if (name == "get_global_size") return Polynomial::of(group_count(axis)) * side;
    if (name == "get_global_offset") return Polynomial();
    const bool has_group = is_one_of(name, "get_global_id get_group_id blockIdx");
    const bool has_item = is_one_of(name, "get_global_id get_local_id threadIdx");
    use.uses_group_id = use.uses_group_id || has_group;
    use.uses_local_id = use.uses_local_id || has_item;
    if (has_group && has_item) return Polynomial::of(group_id(axis)) * side + Polynomial::of(local_id(axis));
    if (has_group || has_item) return Polynomial::of(has_group ? group_id(axis) : local_id(axis));
    return std::nullopt;
  }

  // Handles vload4(index, pointer), vstore_half(data, index, pointer) and their like.
  void vector_access(const std::string& name, const std::vector<Operand>& arguments) {
    if (arguments.size() < 2 || !arguments.back().pointer) return;
    const size_t digits = std::min(name.find_first_of("123468"), name.size());
    const double width =
        parse_number<uint8_t>(split(std::string_view(name).substr(digits), '_')[0]).value_or(1);
    const Number index = arithmetic("*", arguments[arguments.size() - 2].number, width);
    const Operand element = element_at(moved(*arguments.back().pointer, index), width);
    if (name.starts_with("vstore")) note_write(element, false);
  }

  Operand least_of(const Operand& one, const Operand& other) {
    if (one.number && other.number && !is_running(*one.number) && !is_running(*other.number))
      return {one.number};
    note_guard(one.number, arithmetic("+", other.number, 1));
    for (const Operand* bound : {&other, &one}) {
      if (bound->number && !is_running(*bound->number)) return {up_to(bound->number)};
    }
    return {one.number};
  }

  Operand call_built_in(const std::string& name, const std::vector<Operand>& arguments) {
    const auto argument = [&](size_t index) {
      return index < arguments.size() ? arguments[index] : Operand{};
    };
    if (const Number axis = argument(0).number; name.starts_with("get_") && axis && axis->is_constant())
      return {grid_value(name, static_cast<size_t>(std::clamp(axis->value_at({}), 0.0, kAxes - 1.0)))};
    if (is_one_of(name, "mul24 __mul24 __umul24")) return combined("*", argument(0), argument(1));
    if (name == "mad24") return combined("+", combined("*", argument(0), argument(1)), argument(2));
    if (name == "min") return least_of(argument(0), argument(1));
    if (name == "clamp") return least_of(argument(0), argument(2));
    if (name == "max") return further_of(argument(0), argument(1));
    if (is_one_of(name, "abs convert_int convert_uint int unsigned size_t")) return {argument(0).number};
    if (name.starts_with("vload") || name.starts_with("vstore")) {
      vector_access(name, arguments);
      return {};
    }

    // Any other function may read and write through a pointer. An atomic one touches one element.
    const bool takes_one_element = name.starts_with("atom") || is_one_of(name, "__ldg sincos sincosf");
    for (const Operand& each : arguments) {
      if (!each.pointer) continue;
      const Operand element =
          element_at(takes_one_element ? *each.pointer : moved(*each.pointer, std::nullopt));
      if (name != "__ldg") note_write(element, true);
    }
    return {};
  }

  Operand call(const std::string& name, Range list) {
    constexpr size_t kMaxNestedCalls = 6;
    std::vector<Operand> arguments;
    for (const Range& part : code_.at_commas(list)) arguments.push_back(evaluate(part));
    const Function* function = unit_.find_function(name);
    const bool is_followed = function != nullptr && calls_.size() < kMaxNestedCalls &&
                             std::ranges::count(calls_, function) == 0 && code_.effort().has_plenty();
    if (!is_followed) return call_built_in(name, arguments);

    Frame caller = std::exchange(frame_, Frame{.outer_rounds = rounds_so_far()});
    for (size_t index = 0; index < function->formals.size(); ++index)
      bind(function->formals[index].name, index < arguments.size() ? arguments[index] : Operand{});
    calls_.push_back(function);
    walk_statements(function->body);
    calls_.pop_back();
    return std::exchange(frame_, std::move(caller)).result.value_or(Operand{});
  }

  // Expressions. Each of these functions reads from the start of `rest`, and moves that on.

  [[nodiscard]] const std::string& next_in(const Range& rest) const {
    return code_[rest.empty() ? code_.size() : rest.first];
  }

  Range take_brackets(Range& rest) const {
    const Range inside = code_.inside(rest.first);
    rest.first = inside.end + 1;
    return inside;
  }

  Operand named(Range& rest) {
    while (code_[rest.first + 1] == "::") rest.first += 2;
    const std::string& name = code_[rest.first++];
    const size_t after_types = code_.after_template_arguments(rest.first);
    if (name.ends_with("_cast") && code_[after_types] == "(") {
      const std::optional<Type> type = unit_.type_in({rest.first + 1, after_types - 1});
      rest.first = after_types;
      return cast(evaluate(take_brackets(rest)), type.value_or(Type{}));
    }
    if (unit_.find_function(name) != nullptr && code_[after_types] == "(") rest.first = after_types;
    if (next_in(rest) == "(" && name == "sizeof") {
      const std::optional<Type> type = unit_.type_in(take_brackets(rest));
      return {type ? Number(static_cast<double>(type->bytes())) : std::nullopt};
    }
    if (next_in(rest) == "(") return call(name, take_brackets(rest));
    if (is_one_of(name, "threadIdx blockIdx blockDim gridDim") && code_.is(rest.first + 1, "x y z")) {
      rest.first += 2;
      return {grid_value(name, static_cast<size_t>(code_[rest.first - 1][0] - 'x'))};
    }
    constexpr double kWarpSize = 32;
    return name == "warpSize" ? Operand{kWarpSize} : value_of(name);
  }

  Operand primary(Range& rest) {
    const std::string& token = next_in(rest);
    if (is_identifier(token)) return named(rest);
    if (!is_one_of(token, "( { [")) {
      ++rest.first;
      return {integer_literal(token)};
    }
    const Range inside = take_brackets(rest);
    const std::optional<Type> type = token == "(" ? unit_.type_in(inside) : std::nullopt;
    if (type) return cast(nested(&Walker::unary, rest), *type);
    const Operand value = evaluate(inside);
    return token == "(" ? value : Operand{};
  }

  Operand postfix(Range& rest) {
    Operand value = primary(rest);
    while (is_one_of(next_in(rest), "[ ( . -> ++ --")) {
      const std::string& token = next_in(rest);
      if (token == "[" || token == "(") {
        const Number index = evaluate(take_brackets(rest)).number;
        // A subscript of an element is one of a member's array, and stays within the element.
        if (value.pointer) value = subscripted(*value.pointer, index);
        value = {.pointer = value.pointer, .address = value.address, .reach = value.reach};
      } else if (token == "." || token == "->") {
        if (value.pointer) value = element_at(*value.pointer);
        value = {.address = value.address, .reach = value.reach};
        rest.first += 2;
      } else {
        assign(value, token == "++" ? "+=" : "-=", {Polynomial(1)});
        ++rest.first;
      }
    }
    return value;
  }

  Operand prefixed(const std::string& operation, const Operand& value) {
    if (operation == "*") return value.pointer ? subscripted(*value.pointer, 0) : Operand{};
    if (operation == "-" || operation == "+") return {arithmetic(operation, 0, value.number)};
    if (operation == "~") return {arithmetic("-", -1, value.number)};
    if (operation == "++" || operation == "--")
      return assign(value, operation == "++" ? "+=" : "-=", {Polynomial(1)});
    if (operation == "&" && value.address) found_.reaches[value.reach].reads = false;
    return {.pointer = operation == "&" ? value.address : std::nullopt};
  }

  // Reads with `read`, one level deeper. What lies too deep for the stack is passed over as unknown.
  Operand nested(Operand (Walker::*read)(Range&), Range& rest) {
    constexpr size_t kMaxDepth = 64;
    if (depth_ == kMaxDepth) {
      rest.first = rest.end;
      return {};
    }
    ++depth_;
    Operand value = (this->*read)(rest);
    --depth_;
    return value;
  }

  Operand unary(Range& rest) {
    const std::string& operation = next_in(rest);
    if (!is_one_of(operation, "* & - + ! ~ ++ --")) return postfix(rest);
    ++rest.first;
    return prefixed(operation, nested(&Walker::unary, rest));
  }

  Operand binary(Range& rest, int lowest_precedence) {
    Operand left = unary(rest);
    while (precedence_of(next_in(rest)) >= lowest_precedence) {
      const std::string& operation = code_[rest.first++];
      left = combined(operation, left, binary(rest, precedence_of(operation) + 1));
    }
    return left;
  }

  Operand assignment(Range& rest) {
    Operand left = binary(rest, 1);
    const std::string& operation = next_in(rest);
    if (!is_one_of(operation, "? = += -= *= /= %= &= |= ^= <<= >>=")) return left;
    ++rest.first;
    const Operand right = nested(&Walker::assignment, rest);
    if (operation != "?") return assign(left, operation, right);
    ++rest.first;
    return further_of(right, nested(&Walker::assignment, rest));
  }

  // Returns the value of the last expression in the range. Tokens that fit none are passed over.
  Operand evaluate(Range rest) {
    Operand value;
    while (!rest.empty()) value = nested(&Walker::assignment, rest);
    return value;
  }

  // Statements

  [[nodiscard]] size_t end_of_statement(size_t at) const {
    return code_.after(code_.find({at, code_.size()}, "; { }"));
  }

  // Walks through a declaration or an expression, and returns the index after it.
  size_t simple_statement(Range rest) {
    if (const std::optional<Declaration> declaration = unit_.declaration_at(rest.first)) {
      for (const Variable& variable : declaration->variables) declare(variable);
      return declaration->end;
    }
    const size_t end = std::max(code_.find(rest, "; { }"), rest.first + 1);
    evaluate({rest.first, end});
    return end;
  }

  // Returns by how much `counter` grows in `step`, or nothing unless it is by an addition.
  Number stride_of(const std::string& counter, Range step) {
    for (size_t at = step.first; at < step.end; ++at) {
      if (code_[at] != counter) continue;
      if (code_.is(at - 1, "++ --") || code_.is(at + 1, "++ --")) return 1;
      if (code_.is(at + 1, "+= -=")) return evaluate({at + 2, code_.find({at, step.end}, ", ;")}).number;
    }
    return std::nullopt;
  }

  // Gives the counter of a condition such as `i < n` a running value, and returns the loop's rounds.
  Number run_counter(Range condition, Range step) {
    const std::string& counter = code_[condition.first];
    const std::string& relation = code_[condition.first + 1];
    const Number first = value_of(counter).number;
    evaluate(condition);
    if (!frame_.variables.contains(counter) || !is_one_of(relation, "< <= != > >=")) return std::nullopt;

    const Number bound = evaluate({condition.first + 2, code_.find(condition, "&& ||")}).number;
    const Number stride = stride_of(counter, step);
    const Number end = relation.starts_with('>') ? arithmetic("+", first, 1)
                                                 : arithmetic("+", bound, relation == "<=" ? 1 : 0);
    // A loop over tiles is taken to end with a whole one.
    const bool has_whole_strides = first == Polynomial() && end && !end->is_constant() && stride;
    bind(counter, {up_to(arithmetic("-", end, has_whole_strides ? stride : 1))});
    const bool starts_beside_end = is_known_and_running(first) && is_known_and_running(end);
    return arithmetic("/", starts_beside_end ? arithmetic("-", end, first) : end, stride);
  }

  // Opens the loop whose brackets are at `open`.
  void begin_loop(size_t open) {
    const Range header = code_.inside(open);
    const Range body{header.end + 1, end_of_statement(header.end + 1)};
    Range condition = header;
    Range step = body;
    if (code_[open - 1] == "for") {
      if (code_[header.first] != ";") simple_statement(header);
      condition.first = code_.find(header, ";") + 1;
      condition.end = code_.find(condition, ";");
      step = {condition.end + 1, header.end};
    }
    Loop loop{body.end, run_counter(condition, step)};

    for (size_t at = step.first; at < body.end; ++at) {
      if (!code_.is(at + 1, "+= ++") && code_[at - 1] != "++") continue;
      const std::string& name = code_[at];
      if (!frame_.variables.contains(name) || loop.advanced.contains(name)) continue;
      loop.advanced[name] = new_running_symbol();
      if (name == code_[condition.first]) continue;
      Operand& value = frame_.variables[name].value;
      value = combined("+", value, {Polynomial::of(loop.advanced[name])});
    }
    frame_.loops.push_back(std::move(loop));
    // The step may advance other variables than the counter.
    for (const Range& part : step.first < header.end ? code_.at_commas(step) : std::vector<Range>()) {
      if (!code_.has({part.first, part.first + 2}, code_[condition.first])) evaluate(part);
    }
  }

  void walk_statements(Range body) {
    for (size_t at = body.first; at < body.end;) {
      while (!frame_.loops.empty() && at >= frame_.loops.back().end) frame_.loops.pop_back();
      while (!frame_.branch_ends.empty() && at >= frame_.branch_ends.back()) frame_.branch_ends.pop_back();

      if (code_.is(at, "for while") && code_[at + 1] == "(") {
        begin_loop(at + 1);
        at = code_.after(at + 1);
      } else if (code_.is(at, "if switch") || code_.is(at, kAttributes)) {
        const size_t open = code_[at + 1] == "constexpr" ? at + 2 : at + 1;
        evaluate(code_.inside(open));
        if (code_[at] == "if") frame_.branch_ends.push_back(end_of_statement(code_.after(open)));
        at = code_.after(open);
      } else if (code_.is(at, "{ } ; , else do")) {
        if (code_[at++] == "else") frame_.branch_ends.push_back(end_of_statement(at));
      } else if (code_.is(at, "case default")) {
        at = code_.find({at, body.end}, ":") + 1;
      } else if (code_[at] == "return") {
        const size_t end = code_.find({at, body.end}, ";");
        const Operand value = evaluate({at + 1, end});
        frame_.result = further_of(value, frame_.result.value_or(value));
        at = end;
      } else {
        at = simple_statement({at, body.end});
      }
    }
  }

  void read_attributes(Range head) {
    for (size_t at = head.first; at < head.end; ++at) {
      if (!code_.is(at, "reqd_work_group_size __launch_bounds__")) continue;
      const std::vector<Range> sides = code_.at_commas(code_.inside(at + 1));
      for (size_t axis = 0; axis < std::min(sides.size(), kAxes); ++axis) {
        if (code_[at] == "reqd_work_group_size") found_.axes[axis].required = evaluate(sides[axis]).number;
        if (code_[at] == "__launch_bounds__" && axis == 0) found_.max_group = evaluate(sides[0]).number;
      }
    }
  }

  const Unit& unit_;
  const Code& code_;
  std::map<std::string, Binding> globals_;
  Frame frame_;
  std::vector<const Function*> calls_;
  size_t depth_ = 0;
  size_t running_symbols_ = 0;
  Indexing found_;
};

}  // namespace

bool is_running(const std::string& symbol) { return symbol.starts_with('@'); }
bool is_running(const Polynomial& value) {
  return std::ranges::any_of(value.symbols(), [](const std::string& symbol) { return is_running(symbol); });
}
std::string group_id(size_t axis) { return fmt::format("@group{}", axis); }
std::string local_id(size_t axis) { return fmt::format("@item{}", axis); }
std::string local_size(size_t axis) { return fmt::format("$items{}", axis); }
std::string group_count(size_t axis) { return fmt::format("$groups{}", axis); }
bool is_of_launch(const std::string& symbol) { return symbol.starts_with('$'); }

std::string symbol_of_argument(const std::string& name) {
  return is_one_of(name, "in is lambda and or not True False None") ? name + "_" : name;
}

std::string knob_of_template_value(const std::string& name) { return "TUNED_" + name; }

size_t Indexing::dimensions() const {
  size_t count = 1;
  for (size_t axis = 0; axis < kAxes; ++axis) {
    const Axis& each = axes[axis];
    if (each.uses_group_id || each.uses_local_id || each.required.value_or(1) != 1) count = axis + 1;
  }
  return count;
}

Indexing follow_indices(const Unit& unit, const Function& kernel) { return Walker(unit).walk(kernel); }

}  // namespace tunefarm::starter
