#pragma once

#include <optional>
#include <vector>

#include "coordinator/run/outcome_cache.h"

namespace tunefarm {

// A run's results as profiles: its standings at the end, and its best so far meanwhile.
class Leaderboard {
 public:
  Leaderboard(const RunSetup& setup, Context& context, const TrialSource& source, const RunLog& results,
              const OutcomeCache& outcomes)
      : setup_(setup), context_(context), source_(source), results_(results), outcomes_(outcomes) {}

  // Returns the profiles of those that raced, winner first.
  [[nodiscard]] std::vector<Profile> standings() const;
  // Returns what the winner was checked against. There must be one. The standings lack this, because it takes
  // reading the input files.
  [[nodiscard]] Assurance assurance() const;
  // Returns the winner's Profile::cut_short_after. `rival` is the stored profile that the winner is, or must
  // beat side by side, if there is such a one.
  [[nodiscard]] std::optional<size_t> cut_short_after(const std::optional<Profile>& rival) const;
  // Returns a configuration's status and time, which is that of the race where it raced, without samples.
  // Returns nothing where it was not tried.
  [[nodiscard]] std::optional<Outcome> result_of(const Config& config) const;

  // Stores the best trial so far where it has changed, so that `best` can answer while a search goes on.
  void store_leader();
  void erase_leader();

 private:
  [[nodiscard]] Profile profile_of(const RunLog::Standing& standing) const;
  [[nodiscard]] std::optional<size_t> trials_of_search() const;
  [[nodiscard]] bool is_next_to_nothing(size_t trials) const;
  [[nodiscard]] std::optional<Profile> newest_profile_here() const;

  const RunSetup& setup_;
  Context& context_;
  const TrialSource& source_;
  const RunLog& results_;
  const OutcomeCache& outcomes_;
  std::optional<double> stored_best_ms_;
};

}  // namespace tunefarm
