// Reads and writes Kernel Tuner's cache files.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/text.h"
#include "problem/recording/formats.h"

namespace tunefarm {
namespace {

// Formats a value as Python's str() does, which is how it appears in an entry's key.
std::string key_text(const Value& value) { return value.is_text() ? value.text() : value.repr(); }

// Parses one value of an entry's key: as one of the axis's declared values, or else as a number or a string.
Value value_in_key(std::string_view text, const Axis& axis) {
  for (const Value& value : axis.values) {
    if (key_text(value) == text) return value;
  }
  const Json number = Json::parse(text, nullptr, false);
  return number.is_number() ? value_from(number) : Value(std::string(text));
}

}  // namespace

Recording formats::read_cache(const Document& document) {
  std::vector<Axis> axes;
  Recording::Header header = header_from(document.header(), axes, document.place());
  if (!document.header().contains("tune_params_keys") && !document.header().contains("tune_params")) {
    throw InputError(document.place(),
                     R"(it has neither "tune_params" nor "tune_params_keys" to name its parameters)");
  }

  // A parameter's value comes from the entry's fields or, failing that, from its comma-separated key.
  std::vector<Recording::Entry> entries;
  for (size_t index = 0; index < document.size(); ++index) {
    Document::Entry entry = document.entry(index);
    const std::vector<std::string_view> in_key = split(entry.key.value(), ',');
    Config config;
    for (const Axis& axis : axes) {
      const bool is_given = entry.fields.contains(axis.name);
      if (!is_given && in_key.size() != axes.size()) {
        throw InputError(entry.place, fmt::format("this entry has no value for '{}'", axis.name));
      }
      config.emplace_back(axis.name, is_given ? value_from(entry.fields[axis.name])
                                              : value_in_key(in_key[config.size()], axis));
      entry.fields.erase(axis.name);
    }
    entries.emplace_back(std::move(config), outcome_from(std::move(entry.fields)));
  }
  return {std::move(header), axes, std::move(entries), document.place()};
}

// Kernel Tuner appends to the file, so the "cache" member must come last and the text must end in "}\n}".
std::string kernel_tuner_cache(const Recording& recording) {
  std::string text = dump(formats::fields_of(recording));
  text.replace(text.size() - 1, 1, ",\n\"cache\": {");
  for (size_t entry = 0; entry < recording.size(); ++entry) {
    const Config config = recording.config(entry);
    Json fields = formats::fields_of(recording.outcome(entry));
    std::vector<std::string> key;
    for (const auto& [name, value] : config) {
      if (fields.contains(name)) {
        throw InputError(
            fmt::format("a Kernel Tuner cache cannot hold a parameter named '{}'; use T4", name));
      }
      key.push_back(key_text(value));
    }
    Json whole = json_of(config);
    whole.update(fields);
    text += fmt::format("{}\n{}: {}", entry > 0 ? "," : "", dump(fmt::format("{}", fmt::join(key, ","))),
                        dump(whole));
  }
  return text + "}\n}";
}

}  // namespace tunefarm
