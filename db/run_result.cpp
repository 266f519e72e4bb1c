#include "db/run_result.h"

#include <algorithm>

#include "common/invariant.h"

namespace tunefarm {
namespace {

using ConfigOf = std::function<Config(size_t)>;

// Returns whether the review's result supersedes the main run's. It does not after the search has been
// continued, until the review has raced the new finalists.
bool is_up_to_date(const RunLog& review, const RunLog& main, const ConfigOf& config_of) {
  const bool all_failed = review.passes() == 0 && review.done() == review.candidates().size();
  const bool has_raced_since = !review.standings().empty() && review.raced_at() >= main.raced_at();
  if (review.candidates().empty() || !(all_failed || has_raced_since)) return false;
  const std::vector<RunLog::Standing> standings = main.standings();
  if (standings.empty()) return main.passes() == 0;
  const std::string winner = config_key(config_of(standings[0].trial));
  return std::ranges::any_of(review.candidates(), [&](const RunCandidate& candidate) {
    return config_key(candidate.config) == winner;
  });
}

// Maps each trial of the review to the main run's trial of the same configuration, where there is one.
std::map<size_t, size_t> numbers_in_main(const RunTrials& review, const RunLog& main,
                                         const ConfigOf& config_of) {
  std::map<std::string, size_t> reviewed;
  for (const LoggedTrial& trial : review.trials) reviewed[config_key(trial.config)] = trial.number;
  std::map<size_t, size_t> numbers;
  for (size_t trial = 0; trial < main.extent() && numbers.size() < reviewed.size(); ++trial) {
    if (!main.stands(trial)) continue;
    if (const auto found = reviewed.find(config_key(config_of(trial))); found != reviewed.end())
      numbers[found->second] = trial;
  }
  return numbers;
}

// Returns the baseline's result in the race. If it did not race, its own trial's time is used, unless that
// would put it ahead of the winner.
std::optional<RunResult::Finalist> baseline_of(const RunResult& result, const RunLog& main,
                                               const ConfigOf& config_of) {
  constexpr size_t kTrial = RunLog::kBaselineTrial;
  if (!main.is_search() || !main.passed(kTrial) || result.failures_in_review.contains(kTrial))
    return std::nullopt;
  const auto raced = std::ranges::find(result.finalists, kTrial, &RunResult::Finalist::trial);
  if (raced != result.finalists.end()) return *raced;
  if (!result.finalists.empty() && main.score(kTrial) < result.finalists[0].timing.score())
    return std::nullopt;
  const double time_ms = main.time_ms(kTrial);
  return RunResult::Finalist{
      kTrial,
      config_of(kTrial),
      {.time_ms = time_ms,
       .low_ms = time_ms,
       .high_ms = time_ms,
       .cost = main.ranks_by_time() ? std::nullopt : std::optional(main.score(kTrial))}};
}

}  // namespace

RunResult RunResult::of(const RunLog& main, const ConfigOf& config_of, const RunTrials& review) {
  RunResult result;
  if (main.suspicion()) return result;
  const std::map<size_t, size_t> numbers = numbers_in_main(review, main, config_of);
  for (const auto& [in_review, in_main] : numbers) {
    if (!review.log.passed(in_review) && main.passed(in_main))
      result.failures_in_review[in_main] = find_trial_in(review.trials, in_review)->outcome;
  }

  // A review that has raced will decide the result, so there is none until its winner is sanitized.
  if (review.log.unsanitized_winner() && review.log.raced_at() >= main.raced_at()) return result;

  if (is_up_to_date(review.log, main, config_of)) {
    for (auto& [trial, timing, is_tie] : review.log.standings()) {
      const auto number = numbers.find(trial);
      result.finalists.push_back({number != numbers.end() ? std::optional(number->second) : std::nullopt,
                                  review.log.candidates().at(trial).config, std::move(timing), is_tie});
    }
    result.never_settled = review.log.never_settled();
    result.is_of_review = true;
  } else {
    for (auto& [trial, timing, is_tie] : main.standings())
      result.finalists.push_back({trial, config_of(trial), std::move(timing), is_tie});
    result.never_settled = main.never_settled();
  }

  result.baseline = baseline_of(result, main, config_of);
  result.finalists.resize(std::min(result.finalists.size(), RunLog::kFinalists));
  for (const Finalist& finalist : result.finalists)
    ensure(finalist.timing.score() >= result.finalists[0].timing.score(),
           "no finalist is ahead of the winner");
  return result;
}

void RunResult::drop_wrong(std::vector<Finalist>& finalists, const WrongResults& wrong) {
  std::erase_if(finalists, [&](const Finalist& finalist) { return wrong.find(finalist.config) != nullptr; });
  if (!finalists.empty()) finalists[0].is_tie = false;
}

}  // namespace tunefarm
