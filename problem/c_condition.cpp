#include "problem/c_condition.h"

#include <algorithm>

#include "common/text.h"

namespace tunefarm {
namespace {

// Evaluates a condition by recursive descent.
class Condition {
 public:
  Condition(const std::vector<std::string>& tokens, const MacroValues& macros)
      : tokens_(tokens), macros_(macros) {}

  // Returns the condition's value, or nothing if it cannot be evaluated.
  std::optional<bool> truth() {
    constexpr size_t kMaxTokens = 200;
    if (tokens_.size() > kMaxTokens) return std::nullopt;
    const bool holds = any() != 0;
    return is_known_ && next_ == tokens_.size() ? std::optional(holds) : std::nullopt;
  }

 private:
  bool take(std::string_view token) {
    const bool is_next = next_ < tokens_.size() && tokens_[next_] == token;
    if (is_next) ++next_;
    return is_next;
  }
  std::string word() { return next_ < tokens_.size() ? tokens_[next_++] : ""; }
  void require(bool holds) { is_known_ = is_known_ && holds; }
  static int64_t number(bool truth) { return truth ? 1 : 0; }

  int64_t any() {
    int64_t value = all();
    while (take("||")) value = number(all() != 0 || value != 0);
    return value;
  }

  int64_t all() {
    int64_t value = comparison();
    while (take("&&")) value = number(comparison() != 0 && value != 0);
    return value;
  }

  int64_t comparison() {
    const int64_t left = sum();
    if (take("==")) return number(left == sum());
    if (take("!=")) return number(left != sum());
    if (take("<=")) return number(left <= sum());
    if (take(">=")) return number(left >= sum());
    if (take("<")) return number(left < sum());
    return take(">") ? number(left > sum()) : left;
  }

  int64_t sum() {
    int64_t value = product();
    while (true) {
      if (take("+")) {
        require(!__builtin_add_overflow(value, product(), &value));
      } else if (take("-")) {
        require(!__builtin_sub_overflow(value, product(), &value));
      } else {
        return value;
      }
    }
  }

  int64_t product() {
    int64_t value = operand();
    while (true) {
      if (take("*")) {
        require(!__builtin_mul_overflow(value, operand(), &value));
      } else if (take("/")) {
        value /= divisor();
      } else if (take("%")) {
        value %= divisor();
      } else {
        return value;
      }
    }
  }

  int64_t divisor() {
    const int64_t value = operand();
    require(value > 0);
    return std::max<int64_t>(value, 1);
  }

  int64_t operand() {
    if (take("!")) return number(operand() == 0);
    const bool asks_if_defined = take("defined");
    const bool is_bracketed = take("(");
    int64_t value = 1;
    if (asks_if_defined) {
      require(macros_.contains(word()));
    } else if (is_bracketed) {
      value = any();
    } else {
      std::string digits = word();
      if (macros_.contains(digits)) digits = macros_.at(digits);
      value = parse_number<int64_t>(digits).value_or(0);
      require(std::to_string(value) == digits);
    }
    require(!is_bracketed || take(")"));
    return value;
  }

  const std::vector<std::string>& tokens_;
  const MacroValues& macros_;
  size_t next_ = 0;
  bool is_known_ = true;
};

}  // namespace

std::optional<bool> truth_of_condition(const std::vector<std::string>& tokens, const MacroValues& macros) {
  return Condition(tokens, macros).truth();
}

}  // namespace tunefarm
