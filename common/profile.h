#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/descriptor.h"
#include "common/source_hash.h"
#include "common/trial.h"
#include "common/value.h"

namespace tunefarm {

// What results were checked against. A hash is absent where it is not known.
struct Verification {
  // This hashes the reference, how inputs are made, the tolerances and the sizes to verify at.
  std::optional<std::string> rules_hash;
  std::optional<std::string> data_hash;  // of the data files at the results' size

  // clang-tidy 14 takes the generated comparison with 0 for one with a null pointer.
  auto operator<=>(const Verification&) const = default;  // NOLINT(modernize-use-nullptr)
};

// The winner for one source of a problem, on one device class, at one size.
struct Profile {
  struct Candidate {
    Config config;
    double time_ms;
  };

  std::string name;
  SourceHash source_hash;
  std::string problem_hash;
  std::string campaign;
  std::string check_key;  // of the finalist's check that it passed
  Descriptor device;
  Sizes sizes;
  Config config;
  Timing timing;
  bool verified = false;
  std::vector<Sizes> checked_sizes;
  std::optional<double> flops;
  std::optional<double> bytes;
  int64_t finished_at = 0;            // Unix time
  bool is_finished = true;            // false while it is only the best so far
  std::vector<Candidate> runners_up;  // those that it beat side by side, fastest first
  std::optional<std::string> recipe_hash;
  Verification verification;
  std::optional<Assurance> assurance;  // none for a recording, a pin, or a profile of the first release
  // The trials of a search that ended with next to nothing tried, whose winner may be far from the best.
  std::optional<size_t> cut_short_after;
};

// A user's choice of the configuration that a model of device runs.
struct Pin {
  Profile profile;  // its time is 0 if it was never measured on that model
  bool all_sizes = false;
};

// A few variants for all sizes on one device class, and the rule that chooses among them.
struct Portfolio {
  struct TunedSize {
    Sizes sizes;
    std::optional<double> calls;
    double best_ms = 0;
    std::vector<double> times_ms;  // of each variant; 0 where it cannot run
  };
  struct Branch {
    std::optional<std::string> when;  // an expression over the sizes; none for the last, which takes the rest
    std::vector<size_t> ranking;      // of all variants: the first that can run at a size is chosen
  };

  std::string name;
  SourceHash source_hash;
  std::string campaign;
  Descriptor device;
  std::vector<Config> variants;
  std::vector<TunedSize> sizes;
  std::vector<Branch> rule;             // the first branch whose condition holds applies
  double loss = 0;                      // of the rule against each size's own winner; 0.1 is 10%
  std::optional<double> expected_loss;  // leave-one-out estimate of the loss at other sizes
  bool verified = false;
  int64_t finished_at = 0;
  std::optional<std::string> recipe_hash;
  Verification verification;  // at the first of its sizes

  // Returns a hash of the source, the device class and the set of sizes.
  [[nodiscard]] std::string id() const;
  // Returns whether it has sizes and a rule, and these are consistent with its variants.
  [[nodiscard]] bool is_whole() const;
};

}  // namespace tunefarm
