#include "problem/t1/file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/text.h"
#include "problem/problem.h"
#include "problem/recording/formats.h"

namespace tunefarm::t1 {
namespace {

constexpr size_t kLongestTranslation = 100'000;  // No expression may be longer.
constexpr size_t kMostUnusedNamed = 20;

}  // namespace

File::File(const std::string& text, const std::string& path)
    : text_(text), file_{path}, root_(parse_json(text, {path, 1})) {
  const Json& space = member(root_, "ConfigurationSpace");
  if (!member(space, "TuningParameters").is_array()) {
    throw InputError(
        file_,
        R"(it is no T1 problem ("ConfigurationSpace" with "TuningParameters"), Kernel Tuner cache ("cache") or T4 file ("results"))");
  }
  const auto limit = [&](const Json& object, const char* key, size_t most) {
    if (member(object, key).size() > most)
      throw InputError(place_of(key), fmt::format("more than the limit of {} {}", most, key));
  };
  limit(space, "TuningParameters", kMaxParameters);
  limit(space, "Conditions", kMaxEntries);
  limit(root_, "Budget", kMaxEntries);
  for (const char* key :
       {"Arguments", "ReferenceArguments", "CompilerOptions", "GridDivX", "GridDivY", "GridDivZ"})
    limit(kernel(), key, kMaxEntries);

  sizes_ = formats::sizes_from_extent(member(kernel(), "ProblemSize"));
  for (const auto& size : sizes_) names_.add(size.first, Sees::kSizes);
  for (const Json& parameter : parameters()) names_.add(text_member(parameter, "Name"), Sees::kParameters);
}

std::string File::problem_side(size_t axis) const {
  std::string name = fmt::format("problem_{}", "xyz"[axis]);
  if (sizes_.contains(name)) return name;
  const Json& extent = member(kernel(), "ProblemSize");
  if (extent.is_array() ? axis >= extent.size() : axis > 0 || extent.is_null()) return "1";
  return "(" + value_from(extent.is_array() ? extent[axis] : extent).macro() + ")";
}

Place File::place_of(const Json& value) const {
  const size_t at = value.is_string() ? text_.find(dump(value)) : std::string::npos;
  if (at == std::string::npos) return file_;
  return {file_.file, 1 + static_cast<int>(std::ranges::count(std::string_view(text_).substr(0, at), '\n'))};
}

Field File::scalar(const std::string& key, const Json& value) const {
  return Field::of_scalar(key, place_of(value), value_from(value));
}

Field File::list(const std::string& key, const Json& values) const {
  std::vector<Field> elements;
  for (const Json& value : values) elements.push_back(Field::of_scalar(key, file_, value_from(value)));
  return Field::of_elements(key, file_, std::move(elements));
}

Field File::table(const std::string& key, std::vector<Field> members) const {
  return Field::of_members(key, file_, std::move(members));
}

std::string File::translated(const Json& value) const {
  std::string text = value_from(value).macro();
  const auto replace = [&](const std::string& from, const auto& make) {
    for (size_t at = text.find(from); at != std::string::npos && text.size() <= kLongestTranslation;) {
      const std::string to = make();
      at = text.replace(at, from.size(), to).find(from, at + to.size());
    }
  };
  for (size_t axis = 0; axis < 3; ++axis)
    replace(fmt::format("ProblemSize[{}]", axis), [&] { return problem_side(axis); });
  if (!member(kernel(), "ProblemSize").is_array()) replace("ProblemSize", [&] { return problem_side(0); });
  for (const Json& parameter : parameters()) {
    for (const char* extreme : {"min", "max"}) {
      if (text.size() > kLongestTranslation) return text;
      replace(fmt::format("{}({})", extreme, text_member(parameter, "Name")), [&] {
        return fmt::format("{}({})", extreme, value_from(member(parameter, "Values")).macro());
      });
    }
  }
  return text;
}

std::string File::checked(const Json& value, const std::string& title, Sees sees) const {
  if (value.is_null()) throw InputError(title + " is missing");
  std::string text = translated(value);
  try {
    static_cast<void>(names_.expression(Field::of_scalar(title, Place{title}, Value(text)), sees));
  } catch (const InputError& error) {
    throw InputError(place_of(value), error.what());
  }
  return text;
}

void File::warn(const Json& about, const std::string& cause) {
  warnings_.emplace_back(InputError(place_of(about), cause).what());
}

void File::note_unused(const Json& object, std::initializer_list<std::string_view> used) {
  if (!object.is_object()) return;
  for (const auto& [key, value] : object.items()) {
    const bool is_news = std::ranges::count(used, key) == 0 && std::ranges::count(unused_, key) == 0;
    if (is_news && !value.empty() && value != false && unused_.size() < kMostUnusedNamed)
      unused_.push_back(key);
  }
}

std::vector<std::string> File::warnings() const {
  std::vector<std::string> all = warnings_;
  if (!unused_.empty())
    all.push_back(
        fmt::format("{}: these fields have no effect: {:.60}", file_.file, fmt::join(unused_, ", ")));
  return all;
}

std::string word_in(const Json& object, const std::string& key) {
  return lower_case(text_member(object, key));
}

}  // namespace tunefarm::t1
