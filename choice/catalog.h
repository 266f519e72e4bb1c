#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/profile.h"
#include "problem/problem.h"

namespace tunefarm {

// How configurations fared on one device class, at one size, with one source.
struct Measurements {
  struct Entry {
    Config config;
    Status status = Status::kOk;
    double time_ms = 0;       // where it is ok
    bool is_checked = false;  // at the problem's other sizes too, or wherever it was imported from
    double cost = 0;          // as in a Timing

    [[nodiscard]] double score() const { return cost > 0 ? cost : time_ms; }
  };

  Descriptor device;
  Sizes sizes;
  std::string source_hash;  // empty for what was imported or replayed
  std::string recipe_hash;
  bool verified = false;
  int64_t measured_at = 0;  // Unix time
  std::vector<Entry> entries;
  Verification verification;
};

// All that is known of a problem, from the store or from a bundle.
struct Catalog {
  std::string name;
  std::string source_hash;  // the current one; empty where there are only recordings
  Sizes main_size;
  std::shared_ptr<const Problem> problem;  // of that source; null without one
  std::vector<Profile> profiles;           // of every source, with the unfinished ones
  std::vector<Portfolio> portfolios;
  std::vector<Pin> pins;
  std::vector<Measurements> measurements;
  std::map<Sizes, std::string> data_hashes;  // of today's data files, at the sizes where those are known
  std::string origin;                        // of the problem, as in ProblemFiles; no bundle has it
};

}  // namespace tunefarm
