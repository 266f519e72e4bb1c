#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/expression/expression.h"

namespace tunefarm {

namespace syntax {
struct Node;
}

// Builds the C arrays that describe one problem in an exported header, with its expressions flattened into
// rows. The C code in choice/header/ reads them.
class CTables {
 public:
  // `variables` are the names that expressions may use, in the order of their slots.
  explicit CTables(std::vector<std::string> variables);

  // Appends a row to a table, and returns its index.
  int add_row(const std::string& table, std::string row);
  // These add consecutive rows, and return their span as "{first, count}". A sequence of rows that was added
  // before is reused.
  std::string add_rows(const std::string& table, const std::vector<std::string>& rows);
  std::string add_indices(const std::vector<int>& indices);

  // Adds consecutive constants, and returns the index of the first.
  int add_constants(const Value::List& values);
  // Adds an expression's tree, and returns the index of its root node. Throws InputError for an unknown name
  // or a number that is not finite.
  int add_expression(const Expression& expression);
  // Returns whether the header needs pow(), because some expression may have a fractional exponent.
  // `float_variables` are the variables that may be floating-point.
  [[nodiscard]] bool needs_pow(const std::vector<std::string>& float_variables) const;

  // Returns the C definition of a table. C has no empty arrays, so a table without rows gets `spare`.
  [[nodiscard]] std::string definition(const std::string& type, const std::string& table,
                                       const std::string& spare) const;

 private:
  // Returns the index at which this sequence of rows begins, and appends it if it is new.
  int place_rows(const std::string& table, const std::vector<std::string>& rows);
  // Adds a node after its children, and returns its index. Equal subtrees are stored once (hash consing).
  int add_node(const syntax::Node& node, const Place& place);

  std::vector<std::string> variables_;
  std::map<std::string, std::vector<std::string>> tables_;
  std::map<std::pair<std::string, std::vector<std::string>>, int> placed_;
  std::vector<Expression> expressions_;
};

}  // namespace tunefarm
