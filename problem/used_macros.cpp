#include "problem/used_macros.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"

namespace tunefarm {
namespace {

// Returns whether code with these words may use the macro. With token pasting (##), any word that is a prefix
// of the macro's name may become it.
bool may_name(const std::set<std::string>& words, const std::string& macro) {
  for (size_t length = words.contains("##") ? 1 : macro.size(); length <= macro.size(); ++length) {
    if (words.contains(macro.substr(0, length))) return true;
  }
  return false;
}

void add_words(std::set<std::string>& words, std::string_view code) {
  for (std::string& token : tokens_of(code)) words.insert(std::move(token));
}

}  // namespace

void Wording::add(const CodeLine& line) {
  add_words(words, line.text);
  const bool reads_file = line.directive == Directive::kInclude || line.directive == Directive::kImport;
  is_opaque = is_opaque || reads_file || words.contains("%:");
}

MacroValues macros_of(const Plan& plan) {
  MacroValues macros;
  for (const std::string_view line : split(trimmed(plan.macros), '\n')) {
    const std::string_view setting = line.substr(std::min(line.size(), std::string_view("#define ").size()));
    const size_t space = std::min(setting.find(' '), setting.size());
    macros.emplace(setting.substr(0, space), trimmed(setting.substr(space)));
  }
  return macros;
}

MacroValues macros_named_by(std::set<std::string> words, const Plan& plan) {
  add_words(words, plan.options);
  for (const BoundLaunch& launch : plan.launches) {
    add_words(words, launch.spec->kernel);
    for (const auto& constant : launch.spec->constants) add_words(words, constant.first);
  }

  MacroValues macros = macros_of(plan);
  for (const auto& entry : macros) {
    if (!parse_number<int64_t>(entry.second)) add_words(words, entry.second);
  }
  std::erase_if(macros, [&](const auto& entry) { return !may_name(words, entry.first); });
  return macros;
}

Plan MacroPruner::pruned(Plan plan) {
  const Wording& wording = wording_of(*plan.source);
  if (wording.is_opaque) return plan;
  const MacroValues used = macros_named_by(wording.words, plan);
  if (used.size() == macros_of(plan).size()) return plan;
  plan.macros.clear();
  for (const auto& [name, value] : used) plan.macros += fmt::format("#define {} {}\n", name, value);
  return plan;
}

const Wording& MacroPruner::wording_of(const Source& source) {
  constexpr size_t kMaxSources = 16;
  if (const auto known = wordings_.find(source.hash); known != wordings_.end()) return known->second;
  if (wordings_.size() == kMaxSources) wordings_.clear();
  Wording& wording = wordings_[source.hash];
  for (CReader reader(source.text); const std::optional<CodeLine> line = reader.next();) wording.add(*line);
  return wording;
}

}  // namespace tunefarm
