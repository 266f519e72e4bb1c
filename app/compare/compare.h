#pragma once

#include <string>
#include <vector>

#include "app/compare/comparison.h"
#include "app/reporter.h"
#include "app/sandbox_options.h"
#include "app/store_options.h"

namespace tunefarm::app {

struct CompareOptions {
  std::string before;
  std::string after;
  double threshold_percent = 5;
  bool races = false;
  std::vector<std::string> devices;
  std::string timeout = "10s";
  std::string compile_timeout = "60s";
  bool allows_commands = false;
  bool allows_mps = false;
  LocalSandboxOptions sandbox;
  StoreOptions store;
};

struct Comparison {
  std::vector<Change> changes;
  double threshold_percent;

  // Returns the number of changes that make the comparison fail.
  [[nodiscard]] size_t worse() const;
  // Returns whether nothing could be paired, so that the comparison neither passes nor fails.
  [[nodiscard]] bool has_nothing_in_common() const;
};

// Compares two campaigns or bundles, or one of those with a problem file. It runs trials on this machine
// where the stored results do not suffice.
Comparison compare(const CompareOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app
