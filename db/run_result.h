#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "choice/wrong_results.h"
#include "db/run_trials.h"

namespace tunefarm {

// What a campaign has found on one device class at one size. It is the last race of its main run, or that of
// the review which followed. Every command and page takes its winner and times from here, and the stored
// profile is made from the same race.
struct RunResult {
  struct Finalist {
    std::optional<size_t> trial;  // in the main run; nothing if it came from another size or the store
    Config config;
    Timing timing;
    bool is_tie = false;
  };

  // Combines a main run with its review, which may be empty. `config_of` must return the configuration of any
  // trial that stands in `main`.
  static RunResult of(const RunLog& main, const std::function<Config(size_t)>& config_of,
                      const RunTrials& review);

  // Removes the finalists that have proved wrong since the campaign, as the store's answers do.
  static void drop_wrong(std::vector<Finalist>& finalists, const WrongResults& wrong);

  std::vector<Finalist> finalists;  // winner first; none until they have raced, or where all failed
  // The default configuration, if the main run is a search and the default passed. Its score is never below
  // the winner's.
  std::optional<Finalist> baseline;
  bool never_settled = false;
  bool is_of_review = false;                     // the finalists are those of the review's race
  std::map<size_t, Outcome> failures_in_review;  // by trial of the main run
};

}  // namespace tunefarm
