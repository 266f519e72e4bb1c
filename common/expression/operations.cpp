#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "common/error.h"
#include "common/expression/syntax.h"

namespace tunefarm::syntax {
namespace {

using List = Value::List;

[[noreturn]] void overflow() { throw Fault("the result does not fit 64 bits"); }

[[noreturn]] void wrong_kind(const char* wanted, const Value& found) {
  throw Fault(fmt::format("expected {} but found {:.60}", wanted, found.repr()));
}

double need_number(const Value& value) {
  if (!value.is_number()) wrong_kind("a number", value);
  return value.number();
}

int64_t multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) overflow();
  return product;
}

// Computes a power by repeated squaring. Throws Fault on overflow.
int64_t power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = multiply(result, base);
    if (exponent > 1) base = multiply(base, base);
  }
  return result;
}

// Applies an arithmetic operator to floating-point operands. As in Python, a remainder has the sign of the
// divisor. Throws Fault unless the result is finite.
Value on_reals(Op op, double a, double b) {
  const bool divides = op == Op::kDivide || op == Op::kFloorDivide || op == Op::kModulo;
  if ((divides && b == 0) || (op == Op::kPower && a == 0 && b < 0)) throw Fault("division by zero");
  const auto modulo = [&] {
    const double rest = std::fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  };

  double result = 0;
  // clang-format off
  switch (op) {
    case Op::kAdd: result = a + b; break;
    case Op::kSubtract: result = a - b; break;
    case Op::kMultiply: result = a * b; break;
    case Op::kDivide: result = a / b; break;
    case Op::kFloorDivide: result = std::round((a - modulo()) / b); break;
    case Op::kModulo: result = modulo(); break;
    case Op::kPower: result = std::pow(a, b); break;
    default: throw Fault("bit operations need whole numbers");
  }
  // clang-format on
  if (!std::isfinite(result)) throw Fault("the result is not a finite number");
  return Value(result);
}

// Applies an arithmetic or bitwise operator to integers. As in Python, "//" rounds toward negative infinity,
// and "/" and negative powers give floating-point results.
Value on_integers(Op op, int64_t a, int64_t b) {
  int64_t result = 0;
  switch (op) {
    case Op::kAdd:
      if (__builtin_add_overflow(a, b, &result)) overflow();
      return Value(result);
    case Op::kSubtract:
      if (__builtin_sub_overflow(a, b, &result)) overflow();
      return Value(result);
    case Op::kMultiply:
      return Value(multiply(a, b));
    case Op::kFloorDivide:
    case Op::kModulo: {
      if (b == 0) throw Fault("division by zero");
      // In C++, both INT64_MIN / -1 and INT64_MIN % -1 are undefined.
      if (b == -1) return Value(op == Op::kModulo ? 0 : multiply(a, -1));
      const bool rounds_down = a % b != 0 && (a < 0) != (b < 0);
      return Value(op == Op::kModulo ? a % b + (rounds_down ? b : 0) : a / b - (rounds_down ? 1 : 0));
    }
    case Op::kShiftLeft:
    case Op::kShiftRight:
      if (b < 0) throw Fault("a shift by a negative count");
      return Value(op == Op::kShiftLeft ? multiply(a, power(2, b)) : a >> std::min<int64_t>(b, 63));
    case Op::kBitAnd:
      return Value(a & b);
    case Op::kBitOr:
      return Value(a | b);
    case Op::kBitXor:
      return Value(a ^ b);
    default:
      if (op == Op::kPower && b >= 0) return Value(power(a, b));
      return on_reals(op, static_cast<double>(a), static_cast<double>(b));
  }
}

bool less(const Value& a, const Value& b) {
  if (a.is_integer() && b.is_integer()) return a.integer() < b.integer();
  if (a.is_text() && b.is_text()) return a.text() < b.text();
  return need_number(a) < need_number(b);
}

bool contains(const Value& whole, const Value& part) {
  if (whole.is_text() && part.is_text()) return whole.text().find(part.text()) != std::string::npos;
  return std::ranges::count(need_list(whole), part) > 0;
}

// Returns the values that min() or max() chooses from: the elements of a single argument, or else the
// arguments.
const List& candidates(const List& arguments) {
  const List& items = arguments.size() == 1 ? need_list(arguments[0]) : arguments;
  if (items.empty()) throw Fault("an empty list has no least or greatest value");
  return items;
}

Value negative(const Value& value) { return apply(Op::kSubtract, Value(0), value); }

Value range(const List& arguments) {
  const int64_t start = arguments.size() > 1 ? need_integer(arguments[0]) : 0;
  const int64_t stop = need_integer(arguments[arguments.size() > 1 ? 1 : 0]);
  const int64_t step = arguments.size() > 2 ? need_integer(arguments[2]) : 1;
  if (step == 0) throw Fault("the step of range() is zero");
  if ((static_cast<double>(stop) - static_cast<double>(start)) / static_cast<double>(step) > kMaxElements) {
    throw Fault(fmt::format("range() gives more than the limit of {} elements", kMaxElements));
  }
  List items;
  for (int64_t item = start; step > 0 ? item < stop : item > stop;) {
    items.emplace_back(item);
    if (__builtin_add_overflow(item, step, &item)) break;
  }
  return Value(std::move(items));
}

// Implements int(), which rounds toward zero.
Value truncated(const List& arguments) {
  if (arguments[0].is_integer()) return Value(arguments[0].integer());
  const double floating = need_number(arguments[0]);
  if (!(std::abs(floating) < 0x1p63)) overflow();
  return Value(static_cast<int64_t>(floating));
}

Value sum(const List& arguments) {
  Value total;
  for (const Value& item : need_list(arguments[0])) total = apply(Op::kAdd, total, item);
  return total;
}

struct Function {
  std::string_view name;
  size_t min_arguments;
  size_t max_arguments;
  Value (*call)(const List&);
};

constexpr size_t kAny = std::numeric_limits<size_t>::max();
// The built-in functions. A function's slot is its index here.
constexpr std::array<Function, 12> kFunctions{{
    {"min", 1, kAny, [](const List& a) { return *std::ranges::min_element(candidates(a), less); }},
    {"max", 1, kAny, [](const List& a) { return *std::ranges::max_element(candidates(a), less); }},
    {"abs", 1, 1, [](const List& a) { return need_number(a[0]) < 0 ? negative(a[0]) : a[0]; }},
    {"ceil_div", 2, 2, [](const List& a) { return negative(apply(Op::kFloorDivide, negative(a[0]), a[1])); }},
    {"range", 1, 3, range},
    {"list", 1, 1, [](const List& a) { return Value(need_list(a[0])); }},
    {"len", 1, 1, [](const List& a) { return Value(static_cast<int64_t>(need_list(a[0]).size())); }},
    {"sum", 1, 1, sum},
    {"any", 1, 1, [](const List& a) { return Value(std::ranges::any_of(need_list(a[0]), &Value::truth)); }},
    {"all", 1, 1, [](const List& a) { return Value(std::ranges::all_of(need_list(a[0]), &Value::truth)); }},
    {"int", 1, 1, truncated},
    {"float", 1, 1, [](const List& a) { return Value(need_number(a[0])); }},
}};

}  // namespace

const List& need_list(const Value& value) {
  if (!value.is_list()) wrong_kind("a list", value);
  return value.list();
}

int64_t need_integer(const Value& value) {
  if (!value.is_integer()) wrong_kind("a whole number", value);
  return value.integer();
}

size_t find_function(const std::string& name, size_t argument_count) {
  std::vector<std::string> known;
  for (const Function& function : kFunctions) {
    if (function.name == name) {
      if (argument_count < function.min_arguments || argument_count > function.max_arguments) {
        throw Fault(fmt::format("{}() does not take {} argument(s)", name, argument_count));
      }
      return known.size();
    }
    known.emplace_back(function.name);
  }
  throw Fault(unknown_name("function", name, known));
}

Value call_function(size_t slot, const List& arguments) { return kFunctions[slot].call(arguments); }

Value apply(Op op, const Value& left, const Value& right) {
  // clang-format off
  switch (op) {
    case Op::kEqual: return Value(left == right);
    case Op::kUnequal: return Value(left != right);
    case Op::kLess: return Value(less(left, right));
    case Op::kAtMost: return Value(!less(right, left));
    case Op::kGreater: return Value(less(right, left));
    case Op::kAtLeast: return Value(!less(left, right));
    case Op::kIn: return Value(contains(right, left));
    case Op::kNotIn: return Value(!contains(right, left));
    default: break;
  }
  // clang-format on
  if (left.is_integer() && right.is_integer()) return on_integers(op, left.integer(), right.integer());
  if (op == Op::kAdd && left.is_list()) {
    List joined = left.list();
    joined.insert(joined.end(), need_list(right).begin(), need_list(right).end());
    return Value(std::move(joined));
  }
  return on_reals(op, need_number(left), need_number(right));
}

}  // namespace tunefarm::syntax
