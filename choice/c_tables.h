#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/expression/expression.h"

namespace tunefarm {

namespace syntax {
struct Node;
}

// The arrays of one problem in a header, and its expressions as rows of them. choice/header/ reads them.
class CTables {
 public:
  // The names that expressions see, in the order of their slots.
  explicit CTables(std::vector<std::string> variables);

  // Returns the index of the row.
  int add_row(const std::string& table, std::string row);
  // These return "{first, count}". Equal rows are stored once.
  std::string add_rows(const std::string& table, const std::vector<std::string>& rows);
  std::string add_indices(const std::vector<int>& indices);

  // Returns the index of the first.
  int add_constants(const Value::List& values);
  // Returns its node. Throws InputError.
  int add_expression(const Expression& expression);
  // Whether an exponent may be a fraction, where these variables may be.
  [[nodiscard]] bool needs_pow(const std::vector<std::string>& real_variables) const;

  // The array's definition. `spare` is its row where it would have none.
  [[nodiscard]] std::string definition(const std::string& type, const std::string& table,
                                       const std::string& spare) const;

 private:
  int place_rows(const std::string& table, const std::vector<std::string>& rows);
  int add_node(const syntax::Node& node, const Place& place);

  std::vector<std::string> variables_;
  std::map<std::string, std::vector<std::string>> tables_;
  std::map<std::pair<std::string, std::vector<std::string>>, int> placed_;
  std::vector<Expression> expressions_;
};

}  // namespace tunefarm
