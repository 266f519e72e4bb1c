#pragma once

#include <set>
#include <string>
#include <vector>

#include "problem/used_macros.h"

namespace tunefarm {

// Detects configurations that give the same program and launches, because they differ only in macros that the
// source ignores, or uses only in #if branches that neither takes. When in doubt, it treats them as
// different.
class DuplicateFinder {
 public:
  // The problem must outlive it.
  explicit DuplicateFinder(const Problem& problem);

  // Returns a key that is equal for duplicates. Throws InputError as plan_variant() does.
  [[nodiscard]] std::string key(const Sizes& sizes, const Config& config, const Descriptor& device) const;

 private:
  // A run of source lines, and the conditional directive that ends it.
  struct Stretch {
    Wording wording;
    std::set<std::string> redefined;
    std::optional<Directive> directive;  // the last stretch has none
    std::vector<std::string> condition;
  };

  [[nodiscard]] std::string what_matters(const Plan& plan) const;

  const Problem& problem_;
  std::vector<Stretch> stretches_;
};

}  // namespace tunefarm
