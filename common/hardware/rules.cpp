#include "common/hardware/rules.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <cstdlib>
#include <filesystem>

#include "common/field.h"
#include "common/hardware/words.h"
#include "common/system.h"
#include "common/text.h"

namespace tunefarm {
namespace {

constexpr const char* kRulesVariable = "TUNEFARM_DEVICE_RULES";
constexpr size_t kMaxRulesBytes = size_t{1} << 20;
constexpr size_t kLongestRuleText = 200;

// The working directory at start-up, against which a relative rules path is resolved. A runner changes its
// directory before it describes its device.
const std::filesystem::path kStartingFolder = [] {
  std::error_code gone;
  return std::filesystem::current_path(gone);
}();

// Returns an environment variable. One that is set to nothing counts as unset.
std::optional<std::string> variable_called(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? std::nullopt : unless_empty(value);
}

std::string rule_text(const Field& field) {
  if (field.text().size() > kLongestRuleText)
    field.fail(fmt::format("'{}' is longer than the limit of {} characters", field.key(), kLongestRuleText));
  return lower_case(std::string(trimmed(field.text())));
}

// Converts a rule's `name` to a shell pattern that matches whole words of a space-padded plain_name().
std::string name_pattern(const Field& field) {
  const std::string text = rule_text(field);
  if (text.find_first_of("\\|^$[]") != std::string::npos) {
    field.fail("'name' is no regular expression: only * and ? are special, and alternatives go in a list");
  }
  const std::string words = hardware::plain_name(text, "*?");
  if (words.empty()) field.fail("'name' has no word to match");
  return fmt::format("* {} *", words);
}

// Reads a pattern of two decimal numbers around `separator`. They may have wildcards, but no leading zeros.
std::string number_pattern(const Field& field, char separator, const char* example) {
  std::string text = rule_text(field);
  const std::vector<std::string_view> parts = split(text, separator);
  const auto is_number = [](std::string_view part) {
    return !part.empty() && part.find_first_not_of("0123456789*?") == std::string_view::npos &&
           (part[0] != '0' || part.size() == 1);
  };
  if (parts.size() != 2 || !std::ranges::all_of(parts, is_number))
    field.wrong_type(fmt::format("two decimal numbers such as \"{}\"", example));
  return text;
}

template <class Read>
std::vector<std::string> patterns_of(const Field& rule, const std::string& key, const Read& read) {
  std::vector<std::string> patterns;
  for (const Field& element : rule.elements_of(key)) patterns.push_back(read(element));
  if (const Field* list = rule.find(key); list != nullptr && patterns.empty())
    list->fail(fmt::format("'{}' is an empty list, which nothing matches", key));
  return patterns;
}

// Reads the vendor, type or generation that a rule sets, if it has the key.
std::optional<std::string> fact_of(const Field& rule, const std::string& key) {
  const Field* field = rule.find(key);
  if (field == nullptr) return std::nullopt;
  std::string text = rule_text(*field);
  if (text.empty() || text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_+") != std::string::npos)
    field->wrong_type("one word of letters, digits and . - _ +");
  return text;
}

// Reads the user's rules. The default file may be missing, but one that the variable names must exist.
DeviceRules read_rules_of_user() {
  const std::optional<std::string> file = DeviceRules::path_of_user();
  if (!file) return {};
  const std::string& shown = *file;
  const std::filesystem::path path = kStartingFolder / shown;
  std::error_code error;
  if (!variable_called(kRulesVariable) && !std::filesystem::exists(path, error)) return {};
  if (!std::filesystem::is_regular_file(path, error)) {
    throw InputError(Place{shown}, "expected a file of device rules: " +
                                       (error ? error.message() : "this is no regular file"));
  }
  try {
    return DeviceRules::parse(read_file(path, kMaxRulesBytes + 1), shown);
  } catch (const std::system_error& failure) {
    throw InputError(Place{shown}, failure.what());
  }
}

}  // namespace

DeviceRules DeviceRules::parse(const std::string& text, const std::string& file) {
  if (text.size() > kMaxRulesBytes)
    throw InputError(Place{file}, fmt::format("it is larger than the limit of {} MiB", kMaxRulesBytes >> 20));
  const Field root = Field::parse(text, file);
  root.allow_only({"rule"});

  DeviceRules all;
  for (const Field& table : root.elements_of("rule")) {
    table.allow_only({"name", "compute_capability", "cpuid", "vendor", "type", "generation"});
    if (const Field* type = table.find("type"))
      std::ignore = type->choice("type", {"gpu", "cpu", "accelerator"});
    Rule rule{
        patterns_of(table, "name", name_pattern),
        patterns_of(table, "compute_capability",
                    [](const Field& field) { return number_pattern(field, '.', "8.6"); }),
        patterns_of(table, "cpuid", [](const Field& field) { return number_pattern(field, '-', "25-17"); }),
        fact_of(table, "vendor"),
        fact_of(table, "type"),
        fact_of(table, "generation")};

    if (rule.names.empty() && rule.capabilities.empty() && rule.cpuids.empty())
      table.fail("a rule needs 'name', 'compute_capability' or 'cpuid', to say which devices it is for");
    if (!rule.vendor && !rule.type && !rule.generation)
      table.fail("a rule needs 'vendor', 'type' or 'generation', to say what its devices are");
    all.rules_.push_back(std::move(rule));
  }
  return all;
}

std::optional<std::string> DeviceRules::path_of_user() {
  constexpr const char* kInConfigFolder = "/tunefarm/devices.toml";
  if (auto named = variable_called(kRulesVariable)) return named;
  if (const auto xdg = variable_called("XDG_CONFIG_HOME"); xdg && xdg->starts_with('/'))
    return *xdg + kInConfigFolder;
  if (const auto home = variable_called("HOME")) return *home + "/.config" + kInConfigFolder;
  return std::nullopt;
}

const DeviceRules& DeviceRules::of_user() {
  static const DeviceRules& rules = *new DeviceRules(read_rules_of_user());  // threads may outlive main()
  return rules;
}

void DeviceRules::apply(const std::string& names, const DeviceReport& report, Descriptor& device) const {
  const auto passes = [](const std::vector<std::string>& patterns, const std::string& text) {
    return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
             return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
           });
  };
  const std::string padded = fmt::format(" {} ", names);
  const auto& version = report.compute_capability;
  const std::string capability = version ? fmt::format("{}.{}", version->major, version->minor) : "";
  const std::string cpuid = report.processor ? cpuid_text(*report.processor) : "";
  for (const Rule& rule : rules_) {
    if (!passes(rule.names, padded) || !passes(rule.capabilities, capability) || !passes(rule.cpuids, cpuid))
      continue;
    if (rule.vendor) device.vendor = *rule.vendor;
    if (rule.type) device.type = *rule.type;
    if (rule.generation) device.generation = *rule.generation;
    return;
  }
}

std::string cpuid_text(DeviceReport::Cpuid processor) {
  return fmt::format("{}-{}", processor.family, processor.model);
}

}  // namespace tunefarm
