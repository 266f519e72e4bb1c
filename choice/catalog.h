#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/compiled_program.h"
#include "common/profile.h"
#include "problem/problem.h"

namespace tunefarm {

// How configurations fared on one device class, at one size, with one source.
struct Measurements {
  struct Entry {
    Config config;
    Status status = Status::kOk;
    double time_ms = 0;          // only if the status is kOk
    bool is_checked = false;     // passed at the other sizes too, or where it was imported from
    std::optional<double> cost;  // the objective's value, as in Timing
    // What its check found at derived sizes and on other inputs, or null if it was checked at none.
    std::shared_ptr<const CheckRecord> check;
    std::optional<Hazard> hazard;  // the cause of its wrong result, if a sanitizer or a simulator found one

    [[nodiscard]] bool has_failed_sizes() const { return check && !check->coverage.failed.empty(); }
    // Returns what configurations are ranked by; less is better.
    [[nodiscard]] double score() const { return cost.value_or(time_ms); }
  };

  Descriptor device;
  Sizes sizes;
  SourceHash source_hash;  // none for what was imported or replayed
  std::optional<std::string> recipe_hash;
  bool verified = false;
  int64_t measured_at = 0;  // Unix time
  std::vector<Entry> entries;
  Verification verification;
};

// Everything that is known about a problem, from the store or from a bundle.
struct Catalog {
  std::string name;
  SourceHash source_hash;  // of the current source; none if there are only recordings
  Sizes main_size;
  std::shared_ptr<const Problem> problem;  // the current problem; null if there is none
  std::vector<Profile> profiles;           // of every source, including unfinished profiles
  std::vector<Portfolio> portfolios;
  std::vector<Pin> pins;
  std::vector<Measurements> measurements;
  std::map<Sizes, std::optional<std::string>> data_hashes;  // of the current data files, where they are known
  std::optional<std::string> origin;      // of the problem, as in ProblemFiles; not kept in a bundle
  std::vector<CompiledProgram> programs;  // of the current source; only a bundle has any
};

}  // namespace tunefarm
