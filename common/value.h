#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace tunefarm {

// What an expression yields and a parameter takes. Immutable and cheap to copy.
class Value {
 public:
  enum class Kind : uint8_t { kBoolean, kInteger, kFloat, kText, kList };
  using List = std::vector<Value>;

  Value() = default;
  explicit Value(bool truth) : kind_(Kind::kBoolean), integer_(truth ? 1 : 0) {}
  explicit Value(int64_t number) : integer_(number) {}
  explicit Value(int number) : integer_(number) {}
  explicit Value(double number) : kind_(Kind::kFloat), real_(number) {}
  explicit Value(std::string text);
  explicit Value(const char* text) : Value(std::string(text)) {}
  explicit Value(List items);

  [[nodiscard]] Kind kind() const { return kind_; }
  // As in Python, a boolean is an integer.
  [[nodiscard]] bool is_integer() const { return kind_ <= Kind::kInteger; }
  [[nodiscard]] bool is_number() const { return kind_ <= Kind::kFloat; }
  [[nodiscard]] bool is_text() const { return kind_ == Kind::kText; }
  [[nodiscard]] bool is_list() const { return kind_ == Kind::kList; }

  // Each accessor requires a value of its kind.
  [[nodiscard]] int64_t integer() const { return integer_; }
  [[nodiscard]] double number() const { return is_integer() ? static_cast<double>(integer_) : real_; }
  [[nodiscard]] const std::string& text() const { return *static_cast<const std::string*>(shared_.get()); }
  [[nodiscard]] const List& list() const { return *static_cast<const List*>(shared_.get()); }

  [[nodiscard]] bool truth() const;
  // Formats the value as Python does, with text in quotes, and True and False.
  [[nodiscard]] std::string repr() const;
  // Formats the value for a compiler's macro, with bare text, and 1 and 0 for booleans.
  [[nodiscard]] std::string macro() const;

  bool operator==(const Value& other) const;

 private:
  Kind kind_ = Kind::kInteger;
  union {
    int64_t integer_ = 0;
    double real_;
  };
  std::shared_ptr<const void> shared_;
};

// One value for each parameter, in the problem's order.
using Config = std::vector<std::pair<std::string, Value>>;
using Sizes = std::map<std::string, int64_t>;

// Formats a configuration as "A=1 B=2".
std::string to_string(const Config& config);
// Works like to_string(), but shortens a long configuration, such as a module's, to a few settings and a
// count.
std::string in_brief(const Config& config);
std::string to_string(const Sizes& sizes);
// Returns a key that is equal for the same settings in any order.
std::string config_key(Config config);

}  // namespace tunefarm
