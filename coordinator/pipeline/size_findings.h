#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coordinator/candidates.h"

namespace tunefarm {

// What the ended runs of one size have found. The runs that follow are chosen by it.
struct SizeFindings {
  std::optional<Recheck> recheck;
  CandidateList leaders;                 // this campaign's own, fastest first
  std::optional<RunCandidate> baseline;  // set if the search has raced the baseline
  std::optional<double> best_ms;
  std::vector<Config> racers;       // of all its races so far
  std::optional<int64_t> raced_at;  // no race so far is later than this Unix time
  bool needs_review = false;
  bool is_default_suspect = false;   // its search has blamed the reference, so no run follows
  std::optional<std::string> error;  // a mistake in the problem or a damaged record, which no run follows

  [[nodiscard]] bool have_leaders_moved() const { return recheck && recheck->has_moved; }
};

}  // namespace tunefarm
