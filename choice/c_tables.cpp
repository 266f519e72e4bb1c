#include "choice/c_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/c_string.h"
#include "common/expression/syntax.h"

namespace tunefarm {
namespace {

using syntax::Node;
using syntax::Op;

// Returns the name of the C enumerator for a node's operation, such as TFH_ADD.
std::string c_operation(const Node& node) {
  // These are in the order of syntax::Op.
  constexpr std::array kNames{
      "CONSTANT",    "NAME",     "LOOP_NAME", "MAKE_LIST", "INDEX",        "CALL_",    "CHOICE", "FOR",
      "IF",          "YIELD",    "OR",        "AND",       "NOT",          "NEGATE",   "INVERT", "CHAIN",
      "EQUAL",       "UNEQUAL",  "LESS",      "AT_MOST",   "GREATER",      "AT_LEAST", "IN",     "NOT_IN",
      "ADD",         "SUBTRACT", "MULTIPLY",  "DIVIDE",    "FLOOR_DIVIDE", "MODULO",   "POWER",  "SHIFT_LEFT",
      "SHIFT_RIGHT", "BIT_AND",  "BIT_OR",    "BIT_XOR"};
  static_assert(kNames.size() == static_cast<size_t>(Op::kBitXor) + 1);
  std::string name = std::string("TFH_") + kNames.at(static_cast<size_t>(node.op));
  for (const char letter : node.op == Op::kCall ? node.name : "")
    name += static_cast<char>(std::toupper(letter));
  return name;
}

// Returns the C initializer of a tfh_value.
std::string c_value(const Value& value) {
  if (value.is_text()) return fmt::format("{{TFH_TEXT, 0, 0, {}, NULL}}", c_literal(value.text()));
  if (!value.is_integer()) return fmt::format("{{TFH_FLOAT, 0, {}, NULL, NULL}}", value.macro());
  return fmt::format("{{TFH_INTEGER, {}, 0, NULL, NULL}}",
                     value.integer() == INT64_MIN ? "INT64_MIN" : value.macro());
}

bool has_float(const Value& value) {
  return value.is_list() ? std::ranges::any_of(value.list(), has_float) : value.kind() == Value::Kind::kFloat;
}

template <class Test>
bool any_node(const Node& node, const Test& test) {
  return test(node) ||
         std::ranges::any_of(node.children, [&](const Node& child) { return any_node(child, test); });
}

}  // namespace

CTables::CTables(std::vector<std::string> variables) : variables_(std::move(variables)) {}

int CTables::add_row(const std::string& table, std::string row) {
  tables_[table].push_back(std::move(row));
  return static_cast<int>(tables_[table].size()) - 1;
}

int CTables::place_rows(const std::string& table, const std::vector<std::string>& rows) {
  std::vector<std::string>& all = tables_[table];
  const auto [entry, is_new] = placed_.try_emplace({table, rows}, static_cast<int>(all.size()));
  if (is_new) all.insert(all.end(), rows.begin(), rows.end());
  return entry->second;
}

std::string CTables::add_rows(const std::string& table, const std::vector<std::string>& rows) {
  return fmt::format("{{{}, {}}}", place_rows(table, rows), rows.size());
}

std::string CTables::add_indices(const std::vector<int>& indices) {
  std::vector<std::string> rows;
  rows.reserve(indices.size());
  for (const int index : indices) rows.push_back(std::to_string(index));
  return add_rows("indices", rows);
}

int CTables::add_constants(const Value::List& values) {
  std::vector<std::string> rows;
  rows.reserve(values.size());
  for (const Value& value : values) rows.push_back(c_value(value));
  return place_rows("constants", rows);
}

int CTables::add_node(const Node& node, const Place& place) {
  const auto leaf = [&](auto index) { return fmt::format("{{{}, 0}}", index); };
  std::string span;
  if (node.op == Op::kConstant && node.constant.is_list()) {
    Node list{Op::kList};
    for (const Value& item : node.constant.list()) list.children.push_back({.constant = item});
    return add_node(list, place);
  }

  // A leaf's span holds the index of its constant or variable. Any other node's span lists its children.
  if (node.op == Op::kConstant) {
    if (node.constant.is_number() && !std::isfinite(node.constant.number()))
      throw InputError(place, "a header cannot hold a number that is not finite");
    span = leaf(add_constants({node.constant}));
  } else if (node.op == Op::kName) {
    const auto variable = std::ranges::find(variables_, node.name);
    if (variable == variables_.end()) throw InputError(place, unknown_name("name", node.name, variables_));
    span = leaf(variable - variables_.begin());
  } else if (node.op == Op::kLoopName) {
    span = leaf(node.slot);
  } else {
    std::vector<int> children;
    children.reserve(node.children.size());
    for (const Node& child : node.children) children.push_back(add_node(child, place));
    span = add_indices(children);
  }
  return place_rows("nodes", {fmt::format("{{{}, {}}}", c_operation(node), span)});
}

int CTables::add_expression(const Expression& expression) {
  return add_node(expressions_.emplace_back(expression).tree().root, expression.place());
}

bool CTables::needs_pow(const std::vector<std::string>& float_variables) const {
  const auto makes_float = [&](const Node& node) {
    return has_float(node.constant) || node.op == Op::kDivide ||
           (node.op == Op::kCall && node.name == "float") ||
           (node.op == Op::kName && std::ranges::count(float_variables, node.name) > 0);
  };
  return std::ranges::any_of(expressions_, [&](const Expression& expression) {
    const Node& root = expression.tree().root;
    const auto may_be_fraction = [&](const Node& node) {
      return makes_float(node) || node.op == Op::kPower ||
             (node.op == Op::kLoopName && any_node(root, makes_float));
    };
    return any_node(root, [&](const Node& node) {
      return node.op == Op::kPower && any_node(node.children[1], may_be_fraction);
    });
  });
}

std::string CTables::definition(const std::string& type, const std::string& table,
                                const std::string& spare) const {
  constexpr size_t kWidth = 110;
  const auto found = tables_.find(table);
  const bool is_empty = found == tables_.end() || found->second.empty();
  std::string text = fmt::format("  static {} const {}[] = {{", type, table);
  size_t column = kWidth;
  for (const std::string& row : is_empty ? std::vector{spare} : found->second) {
    if (table == "source" || column + row.size() >= kWidth) {
      text += "\n   ";
      column = 3;
    }
    text.append(" ").append(row).append(",");
    column += row.size() + 2;
  }
  return text + "\n  };\n";
}

}  // namespace tunefarm
