#pragma once

#include <string>
#include <vector>

#include "common/expression/expression.h"

namespace tunefarm {

// A value in a TOML document, with its location. Reading it as the wrong type throws InputError.
class Field {
 public:
  static Field parse(const std::string& text, const std::string& file);
  // These three build fields for documents that are translated from another format.
  static Field of_scalar(const std::string& key, const Place& place, Value value);
  static Field of_elements(const std::string& key, const Place& place, std::vector<Field> elements);
  static Field of_members(const std::string& key, const Place& place, std::vector<Field> members);

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] const Place& place() const { return place_; }
  [[nodiscard]] bool is_table() const { return shape_ == Shape::kTable; }
  [[nodiscard]] bool is_array() const { return shape_ == Shape::kArray; }
  [[nodiscard]] bool is_text() const { return shape_ == Shape::kScalar && scalar_.is_text(); }

  // Returns a table's members, in the order in which they were written.
  [[nodiscard]] const std::vector<Field>& members() const;
  // Throws InputError if the table has a key that is not among `keys`.
  void allow_only(const std::vector<std::string>& keys) const;
  // Both look up a member. If it is absent, find() returns null and get() throws InputError.
  [[nodiscard]] const Field* find(const std::string& key) const;
  [[nodiscard]] const Field& get(const std::string& key) const;
  // Returns an array's elements. Any other value counts as an array of one element.
  [[nodiscard]] std::span<const Field> elements() const;
  // These return the members or elements of the member `key`, or an empty span if it is absent.
  [[nodiscard]] std::span<const Field> members_of(const std::string& key) const;
  [[nodiscard]] std::span<const Field> elements_of(const std::string& key) const;

  [[nodiscard]] const Value& scalar() const;
  [[nodiscard]] const std::string& text() const;
  // Returns the index of the lower-cased text in `choices`. Throws InputError if it is not there.
  [[nodiscard]] size_t choice(const std::string& kind, const std::vector<std::string>& choices) const;

  [[noreturn]] void fail(const std::string& cause) const;
  [[noreturn]] void wrong_type(const std::string& wanted) const;

 private:
  enum class Shape : uint8_t { kScalar, kArray, kTable };

  std::string key_;  // an element has the key of its array
  Place place_;
  Shape shape_ = Shape::kScalar;
  Value scalar_;
  std::vector<Field> children_;
};

}  // namespace tunefarm
