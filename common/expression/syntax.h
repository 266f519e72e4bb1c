#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/value.h"

// The internals of Expression: its syntax tree, the parser that builds one and the interpreter that runs one.
namespace tunefarm::syntax {

constexpr size_t kMaxCharacters = 100'000;
constexpr int kMaxNesting = 200;
// Bounds the elements that one evaluation makes or visits, and so its time and memory.
constexpr size_t kMaxElements = 1'000'000;

// clang-format off
enum class Op : uint8_t {
  kConstant, kName, kLoopName, kList, kIndex, kCall, kChoice, kFor, kIf, kYield,
  kOr, kAnd, kNot, kNegate, kInvert, kChain,
  kEqual, kUnequal, kLess, kAtMost, kGreater, kAtLeast, kIn, kNotIn,
  kAdd, kSubtract, kMultiply, kDivide, kFloorDivide, kModulo, kPower,
  kShiftLeft, kShiftRight, kBitAnd, kBitOr, kBitXor,
};
// clang-format on

// A node of the syntax tree. The meaning of its children depends on the operation:
// - kChoice has the condition, the value if true and the value if false.
// - kFor has its list and its body, and kIf its condition and its body. A body is kFor, kIf or kYield.
// - kChain has the first operand, then one node for each comparison, whose only child is the right operand.
struct Node {
  Op op = Op::kConstant;
  std::vector<Node> children;
  Value constant;
  std::string name;  // the variable of kName and kFor, or the function of kCall
  // For kName, the index in Tree::names. For kLoopName, the loop's depth, counted from the outermost. For
  // kCall, the function's slot.
  size_t slot = 0;
  int height = 1;
};

struct Tree {
  std::string text;
  Node root;
  std::vector<std::string> names;
};

// An error in parsing or evaluating. It has only the cause; Expression adds the place.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Parses an expression. Throws Fault for bad syntax, or past the limits on length and nesting.
Tree parse(const std::string& text);
// Makes a tree from `root`: collects its free variables and assigns each its slot.
Tree tree_of(std::string text, Node root);
// Evaluates `node`, where values[i] is the value of the variable in slot i. Throws Fault.
Value evaluate(const Node& node, std::span<const Value* const> values);

// Returns the slot of a built-in function. Throws Fault if there is no such function, or if it does not take
// that number of arguments.
size_t find_function(const std::string& name, size_t argument_count);
Value call_function(size_t slot, const Value::List& arguments);
// Applies an arithmetic, bitwise or comparison operator by Python's rules, except that integers have 64 bits
// and overflow throws Fault.
Value apply(Op op, const Value& left, const Value& right);

// These return the value's contents, and throw Fault if it is of another kind.
const Value::List& need_list(const Value& value);
int64_t need_integer(const Value& value);

}  // namespace tunefarm::syntax
