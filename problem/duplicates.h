#pragma once

#include <set>
#include <string>
#include <vector>

#include "problem/plan.h"

namespace tunefarm {

// Tells which configurations give the same program and launches, because they differ only in macros that the
// source ignores, or uses only in branches that neither takes. Where it cannot tell, they differ.
class DuplicateFinder {
 public:
  // The problem must outlive it.
  explicit DuplicateFinder(const Problem& problem);

  // Equal for duplicates. Throws InputError as plan_variant() does.
  [[nodiscard]] std::string key(const Sizes& sizes, const Config& config, const Descriptor& device) const;

 private:
  // The lines up to a conditional directive, and that directive.
  struct Stretch {
    std::set<std::string> words;
    std::set<std::string> redefined;
    bool is_opaque = false;  // it includes what we cannot read
    std::string directive;   // "if", "elif", "else" or "endif"; empty for the last
    std::vector<std::string> condition;
  };

  [[nodiscard]] std::string what_matters(const Plan& plan) const;

  const Problem& problem_;
  std::vector<Stretch> stretches_;
};

}  // namespace tunefarm
