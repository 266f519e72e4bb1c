#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/value.h"

// The inside of Expression: its tree, the parser that makes one and the interpreter that runs one.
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

// Children by operation: kChoice has condition, then, else. kFor has its list and its body, kIf its condition
// and its body; a body is kFor, kIf or kYield. kChain has an operand, then comparisons with one child each.
struct Node {
  Op op = Op::kConstant;
  std::vector<Node> children;
  Value constant;
  std::string name;  // of kName, kCall and kFor's variable
  size_t slot = 0;  // kName: in Tree::names; kLoopName: loops counted from the outermost; kCall: the function
  int height = 1;
};

struct Tree {
  std::string text;
  Node root;
  std::vector<std::string> names;
};

// A cause without a place; Expression adds that.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

Tree parse(const std::string& text);
// Gives the free names under `root` their slots.
Tree tree_of(std::string text, Node root);
Value evaluate(const Node& node, std::span<const Value* const> values);

// The slot of a function. Throws Fault where there is none, or it takes another number of arguments.
size_t find_function(const std::string& name, size_t argument_count);
Value call_function(size_t slot, const Value::List& arguments);
// Arithmetic, bit operations and comparisons, with Python's rules on 64-bit integers.
Value apply(Op op, const Value& left, const Value& right);

const Value::List& need_list(const Value& value);
int64_t need_integer(const Value& value);

}  // namespace tunefarm::syntax
