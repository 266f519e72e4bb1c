#include "common/field.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "common/text.h"

namespace tunefarm {

namespace {

// Returns where a region of a file begins. toml++ gives line 0 where it does not know.
Place place_of(const toml::source_region& region, const std::string& file) {
  if (region.begin.line == 0) return {file};
  return {file, static_cast<int>(region.begin.line)};
}

// Converts a toml++ node to a Field, recursively. A table's members are sorted into their order in the file.
Field field_of(const toml::node& node, const std::string& key, const std::string& file) {
  const Place place = place_of(node.source(), file);
  std::vector<Field> children;
  if (const toml::table* table = node.as_table()) {
    std::vector<std::pair<const toml::key*, const toml::node*>> members;
    for (const auto& [name, value] : *table) members.emplace_back(&name, &value);
    std::sort(members.begin(), members.end(),
              [](const auto& a, const auto& b) { return a.first->source().begin < b.first->source().begin; });
    children.reserve(members.size());
    for (const auto& [name, value] : members) {
      children.push_back(field_of(*value, std::string(name->str()), file));
    }
    return Field::of_members(key, place, std::move(children));
  }
  if (const toml::array* array = node.as_array()) {
    for (const toml::node& element : *array) children.push_back(field_of(element, key, file));
    return Field::of_elements(key, place, std::move(children));
  }
  if (node.is_boolean()) return Field::of_scalar(key, place, Value(node.as_boolean()->get()));
  if (node.is_integer()) return Field::of_scalar(key, place, Value(node.as_integer()->get()));
  if (node.is_floating_point()) return Field::of_scalar(key, place, Value(node.as_floating_point()->get()));
  if (node.is_string()) return Field::of_scalar(key, place, Value(node.as_string()->get()));
  throw InputError(place, fmt::format("'{}' cannot be a date or a time", key));
}

// Rejects dotted keys with too many parts. toml++ limits the nesting of values, but follows the parts of a
// key by unbounded recursion.
void refuse_deep_keys(const std::string& text, const std::string& file) {
  constexpr ptrdiff_t kMaxKeyParts = 1000;
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    for (const std::string_view piece : split(line, ',')) {
      if (std::ranges::count(piece, '.') > kMaxKeyParts) {
        throw InputError({file, number}, fmt::format("more than {} dots in a key or value", kMaxKeyParts));
      }
    }
  }
}

}  // namespace

Field Field::of_scalar(const std::string& key, const Place& place, Value value) {
  Field field;
  field.key_ = key;
  field.place_ = place;
  field.scalar_ = std::move(value);
  return field;
}

Field Field::of_elements(const std::string& key, const Place& place, std::vector<Field> elements) {
  Field field = of_scalar(key, place, {});
  field.shape_ = Shape::kArray;
  field.children_ = std::move(elements);
  return field;
}

Field Field::of_members(const std::string& key, const Place& place, std::vector<Field> members) {
  Field field = of_elements(key, place, std::move(members));
  field.shape_ = Shape::kTable;
  return field;
}

Field Field::parse(const std::string& text, const std::string& file) {
  if (text.find('\0') != std::string::npos) {
    throw InputError(Place{file}, "it holds NUL bytes; save it as UTF-8 text");
  }
  refuse_deep_keys(text, file);
  try {
    return field_of(toml::parse(text), "", file);
  } catch (const toml::parse_error& error) {
    throw InputError(place_of(error.source(), file), fmt::format("not valid TOML: {}", error.description()));
  }
}

const std::vector<Field>& Field::members() const {
  if (!is_table()) wrong_type("a table");
  return children_;
}

void Field::allow_only(const std::vector<std::string>& keys) const {
  for (const Field& member : members()) {
    if (std::ranges::count(keys, member.key_) == 0) {
      member.fail((key_.empty() ? "" : fmt::format("in '{}': ", key_)) +
                  unknown_name("key", member.key_, keys));
    }
  }
}

const Field* Field::find(const std::string& key) const {
  const auto found = std::ranges::find(members(), key, &Field::key_);
  return found == children_.end() ? nullptr : &*found;
}

const Field& Field::get(const std::string& key) const {
  const Field* member = find(key);
  if (member == nullptr) {
    fail(fmt::format("{} needs the key '{}'", key_.empty() ? "the file" : "'" + key_ + "'", key));
  }
  return *member;
}

std::span<const Field> Field::elements() const {
  return is_array() ? std::span(children_) : std::span(this, 1);
}

std::span<const Field> Field::members_of(const std::string& key) const {
  const Field* member = find(key);
  return member != nullptr ? std::span(member->members()) : std::span<const Field>();
}

std::span<const Field> Field::elements_of(const std::string& key) const {
  const Field* member = find(key);
  return member != nullptr ? member->elements() : std::span<const Field>();
}

const Value& Field::scalar() const {
  if (shape_ != Shape::kScalar) wrong_type("a single value");
  return scalar_;
}

const std::string& Field::text() const {
  if (!is_text()) wrong_type("text in quotes");
  return scalar_.text();
}

size_t Field::choice(const std::string& kind, const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, lower_case(text()));
  if (found == choices.end()) fail(unknown_name(kind, text(), choices));
  return static_cast<size_t>(found - choices.begin());
}

void Field::fail(const std::string& cause) const { throw InputError(place_, cause); }

void Field::wrong_type(const std::string& wanted) const {
  const std::string found = is_table() ? "a table" : (is_array() ? "a list" : scalar_.repr());
  fail(fmt::format("'{}' must be {}, not {:.60}", key_, wanted, found));
}

}  // namespace tunefarm
