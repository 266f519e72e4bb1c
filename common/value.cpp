#include "common/value.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tunefarm {

Value::Value(std::string text)
    : kind_(Kind::kText), shared_(std::make_shared<std::string>(std::move(text))) {}

Value::Value(List items) : kind_(Kind::kList), shared_(std::make_shared<List>(std::move(items))) {}

bool Value::truth() const {
  if (is_integer()) return integer_ != 0;
  if (is_number()) return real_ != 0;
  return is_text() ? !text().empty() : !list().empty();
}

std::string Value::repr() const {
  if (kind_ == Kind::kBoolean) return truth() ? "True" : "False";
  if (is_text()) return fmt::format("'{}'", text());
  return macro();
}

std::string Value::macro() const {
  if (is_integer()) return std::to_string(integer_);
  if (is_text()) return text();
  if (is_number()) {
    std::string digits = fmt::format("{}", real_);
    if (digits.find_first_not_of("-0123456789") == std::string::npos) digits += ".0";
    return digits;
  }
  std::vector<std::string> items;
  for (const Value& item : list()) items.push_back(item.repr());
  return fmt::format("[{}]", fmt::join(items, ", "));
}

bool Value::operator==(const Value& other) const {
  if (is_integer() && other.is_integer()) return integer_ == other.integer_;
  if (is_number() && other.is_number()) return number() == other.number();
  if (kind_ != other.kind_) return false;
  return is_text() ? text() == other.text() : list() == other.list();
}

std::string to_string(const Config& config) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : config) settings.push_back(name + "=" + value.macro());
  return fmt::format("{}", fmt::join(settings, " "));
}

std::string in_brief(const Config& config) {
  constexpr ptrdiff_t kMaxWhole = 40;
  constexpr ptrdiff_t kShown = 4;
  if (std::ssize(config) <= kMaxWhole) return to_string(config);
  return fmt::format("{} and {} more", to_string(Config(config.begin(), config.begin() + kShown)),
                     std::ssize(config) - kShown);
}

std::string config_key(Config config) {
  std::ranges::sort(config, {}, &Config::value_type::first);
  std::string key;
  for (const auto& [name, value] : config) key.append(name).append("=").append(value.macro()).append("\n");
  return key;
}

std::string to_string(const Sizes& sizes) {
  Config config;
  for (const auto& [name, size] : sizes) config.emplace_back(name, Value(size));
  return to_string(config);
}

}  // namespace tunefarm
