#pragma once

#include <map>
#include <optional>

#include "common/field.h"

// What the readers of a problem file's parts share. Mistakes throw InputError.
namespace tunefarm {

constexpr size_t kMaxEntries = 1'000;  // constraints, arguments, launches, defines, starts

// Which names an expression may use; each level includes those before it.
enum class Sees : uint8_t { kNothing, kSizes, kDevice, kParameters };

// Holds the names that a problem file has declared so far, and parses expressions over them. An expression
// that uses an unknown name, or one above its `sees` level, is refused.
class Vocabulary {
 public:
  Vocabulary();

  // Throws InputError unless the field's key is an identifier that is not in use yet.
  void check_new_name(const Field& field) const;
  void add(const std::string& name, Sees level) { visible_[name] = level; }
  // Returns the level at which the name becomes visible, or kNothing for an unknown name.
  [[nodiscard]] Sees level_of(const std::string& name) const;

  [[nodiscard]] Expression expression(const Field& field, Sees sees) const;
  [[nodiscard]] std::optional<Expression> optional_expression(const Field& table, const std::string& key,
                                                              Sees sees) const;
  // Parses a list of expressions. The result is empty if the table lacks the key.
  [[nodiscard]] std::vector<Expression> expressions(const Field& table, const std::string& key,
                                                    Sees sees) const;
  [[nodiscard]] TextTemplate text_template(const Field& field, Sees sees) const;

 private:
  void check_names(const Expression& expression, const std::string& key, Sees sees) const;

  std::map<std::string, Sees> visible_;
};

// Returns `fields`, or throws InputError if there are more than `maximum`. `what` names them in the message.
std::span<const Field> at_most(std::span<const Field> fields, size_t maximum, const char* what);

}  // namespace tunefarm
