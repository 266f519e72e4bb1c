#pragma once

#include <map>
#include <set>
#include <string>

#include "problem/c_condition.h"
#include "problem/c_reader.h"
#include "problem/plan.h"

// Which of a plan's macros its source may use. When in doubt, a macro counts as used.
namespace tunefarm {

// The words of some lines of source.
struct Wording {
  void add(const CodeLine& line);

  std::set<std::string> words;
  bool is_opaque = false;  // it has an #include, an #import or a digraph, so may use any macro
};

MacroValues macros_of(const Plan& plan);
// Returns those of the plan's macros that may be named by these words of its source, by its options and
// launches, or by another macro.
MacroValues macros_named_by(std::set<std::string> words, const Plan& plan);

// Takes from plans the macros that their sources never name. Configurations that differ only in how they are
// launched, as in the size of a work-group, then have one text and are compiled once.
class MacroPruner {
 public:
  [[nodiscard]] Plan pruned(Plan plan);

 private:
  const Wording& wording_of(const Source& source);

  std::map<std::string, Wording> wordings_;  // by the hashes of their sources
};

}  // namespace tunefarm
