#include "choice/assurance_format.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

namespace tunefarm {
namespace {

Json text_or_null(const std::optional<std::string>& text) { return text ? Json(*text) : Json(); }

// Returns text such as "a, b: [-1, 1); index: [0, 100)".
std::string inputs_in_words(const std::map<std::string, std::string>& inputs) {
  std::map<std::string, std::vector<std::string>> by_contents;
  for (const auto& [name, contents] : inputs) by_contents[contents].push_back(name);
  std::vector<std::string> groups;
  groups.reserve(by_contents.size());
  for (const auto& [contents, names] : by_contents)
    groups.push_back(fmt::format("{}: {}", fmt::join(names, ", "), contents));
  return fmt::to_string(fmt::join(groups, "; "));
}

std::string sentence_on_reference(const Assurance& assurance) {
  std::string text = fmt::format("Checked against {}", in_words(assurance.reference));
  if (!assurance.inputs.empty()) text += ", on " + inputs_in_words(assurance.inputs);
  if (assurance.check && !assurance.check->other_inputs.empty())
    text += fmt::format(", and on other inputs ({})", fmt::join(assurance.check->other_inputs, ", "));
  return text + ".";
}

std::string sentence_on_sizes(const std::optional<CheckRecord>& check, std::vector<Sizes> passed) {
  const SizeCoverage coverage = check ? check->coverage : SizeCoverage();
  for (const Sizes& sizes : coverage.passed) {
    if (std::ranges::count(passed, sizes) == 0) passed.push_back(sizes);
  }
  const std::string text = "Passed at " + list_of_sizes(passed);
  if (coverage.failed.empty()) return text + ".";
  return fmt::format(
      "{}. FAILED at {}, so it is given {}.", text, list_of_sizes(coverage.failed),
      coverage.condition ? "at other sizes only where " + *coverage.condition : "at no other size");
}

}  // namespace

const std::vector<std::string>& reference_names() {
  // It is never destroyed, as an application may launch during exit().
  static const auto& names = *new std::vector<std::string>{"none", "independent", "same_kernel", "files"};
  return names;
}

const char* reference_name(const std::optional<Assurance>& assurance) {
  return assurance ? reference_names().at(static_cast<size_t>(assurance->reference)).c_str() : "unknown";
}

const char* in_words(Assurance::Reference reference) {
  constexpr std::array kWords{"no reference", "an independent reference", "a variant of the same kernel",
                              "expected outputs that were given"};
  return kWords.at(static_cast<size_t>(reference));
}

std::string list_of_sizes(const std::vector<Sizes>& all) {
  constexpr size_t kMaxShown = 4;
  const size_t shown = all.size() > kMaxShown + 1 ? kMaxShown : all.size();
  std::string text;
  for (size_t i = 0; i < shown; ++i)
    text += (i == 0 ? "" : "; ") + (all[i].empty() ? "its only size" : to_string(all[i]));
  return shown == all.size() ? text : fmt::format("{} and {} more sizes", text, all.size() - shown);
}

std::vector<std::string> sentences_of(const Assurance& assurance, const std::vector<Sizes>& own_sizes) {
  std::vector<std::string> sentences;
  if (assurance.reference != Assurance::Reference::kNone) {
    sentences.push_back(sentence_on_reference(assurance));
    if (!own_sizes.empty()) sentences.push_back(sentence_on_sizes(assurance.check, own_sizes));
  }
  if (const std::optional<Sanitizing>& sanitizing = assurance.sanitizing) {
    sentences.push_back(sanitizing->has_run
                            ? fmt::format("Sanitized by {}, with no finding.", sanitizing->remark)
                            : fmt::format("Not sanitized: {}.", sanitizing->remark));
  }
  return sentences;
}

Json json_of(const std::vector<Sizes>& all) {
  Json list = Json::array();
  for (const Sizes& sizes : all) list.push_back(json_of(sizes));
  return list;
}

Json json_of(const CheckRecord& check) {
  return {{"other_inputs", check.other_inputs},
          {"passed_sizes", json_of(check.coverage.passed)},
          {"failed_sizes", json_of(check.coverage.failed)},
          {"size_condition", text_or_null(check.coverage.condition)},
          {"floor",
           check.floor ? Json{{"time_ms", check.floor->time_ms}, {"limit", check.floor->limit}} : Json()}};
}

Json json_of(const Assurance& assurance) {
  Json object{{"reference", reference_name(assurance)}, {"inputs", assurance.inputs}};
  const Json check = json_of(assurance.check.value_or(CheckRecord()));
  for (const auto& member : check.items()) object[member.key()] = assurance.check ? member.value() : Json();
  const std::optional<Sanitizing>& sanitizing = assurance.sanitizing;
  object["sanitizer"] =
      sanitizing ? Json{{"ran", sanitizing->has_run}, {"remark", sanitizing->remark}} : Json();
  object["doubt"] = text_or_null(assurance.doubt);
  return object;
}

}  // namespace tunefarm
