#include "problem/vocabulary.h"

#include <fmt/format.h>

#include "common/descriptor.h"
#include "common/names.h"
#include "common/text.h"

namespace tunefarm {

Vocabulary::Vocabulary() {
  for (const auto& entry : Descriptor().scope()) add(entry.first, Sees::kDevice);
}

Sees Vocabulary::level_of(const std::string& name) const {
  const auto found = visible_.find(name);
  return found != visible_.end() ? found->second : Sees::kNothing;
}

void Vocabulary::check_names(const Expression& expression, const std::string& key, Sees sees) const {
  for (const std::string& name : expression.names()) {
    const auto found = visible_.find(name);
    if (found == visible_.end()) expression.fail(unknown_name("name", name, keys_of(visible_)), {});
    if (found->second > sees) {
      const char* allowed = sees == Sees::kDevice ? "sizes and the device" : "sizes";
      expression.fail(fmt::format("'{}' cannot depend on {}, only on {}", key, name,
                                  sees == Sees::kNothing ? "numbers" : allowed),
                      {});
    }
  }
}

Expression Vocabulary::expression(const Field& field, Sees sees) const {
  if (field.is_table() || field.is_array()) field.wrong_type("a number or an expression in quotes");
  Expression parsed =
      field.is_text() ? Expression(field.text(), field.place()) : Expression(field.scalar(), field.place());
  check_names(parsed, field.key(), sees);
  return parsed;
}

std::optional<Expression> Vocabulary::optional_expression(const Field& table, const std::string& key,
                                                          Sees sees) const {
  const Field* field = table.find(key);
  return field != nullptr ? std::optional(expression(*field, sees)) : std::nullopt;
}

TextTemplate Vocabulary::text_template(const Field& field, Sees sees) const {
  TextTemplate parsed(field.text(), field.place());
  for (const Expression& part : parsed.parts()) check_names(part, field.key(), sees);
  return parsed;
}

void Vocabulary::check_new_name(const Field& field) const {
  if (!is_identifier(field.key())) {
    field.fail(fmt::format("'{}' is not a name: use letters, digits and '_'", field.key()));
  }
  if (visible_.contains(field.key())) {
    field.fail(fmt::format("'{}' already names a size or a parameter", field.key()));
  }
}

std::vector<Expression> Vocabulary::expressions(const Field& table, const std::string& key, Sees sees) const {
  std::vector<Expression> all;
  for (const Field& field : table.elements_of(key)) all.push_back(expression(field, sees));
  return all;
}

std::span<const Field> at_most(std::span<const Field> fields, size_t maximum, const char* what) {
  if (fields.size() > maximum)
    fields[maximum].fail(fmt::format("more than the limit of {} {}", maximum, what));
  return fields;
}

}  // namespace tunefarm
