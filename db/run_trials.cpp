#include "db/run_trials.h"

#include <algorithm>

#include "common/wire/convert.h"

namespace tunefarm {

void LoggedTrial::apply(const TrialUpdate& update) {
  using enum TrialUpdate::Kind;
  number = update.trial;
  if (update.sets_result()) outcome = from_wire(*update.outcome);
  if (update.kind == kRetried) retries.push_back(from_wire(*update.outcome));
  // A simulated device's check tells at which sizes it has verified the trial.
  if (update.kind == kPassedCheck && update.outcome->has_analysis())
    outcome.analysis = from_wire(*update.outcome).analysis;
  if (update.kind != kMeasured) return;
  config = config_from(update.measured->config());
  reused = update.measured->reused();
  if (update.measured->is_repeat()) ++repeats;
  if (update.measured->has_same_as()) same_as = update.measured->same_as();
}

RunTrials RunTrials::read(StoreReader& store, const std::string& run, uint64_t length) {
  RunTrials read;
  store.read_log(run, length, [&](const wire::LogEntry& entry) {
    const std::optional<TrialUpdate> update = read.log.apply(entry);
    if (!update) return;
    read.trials.resize(std::max(read.trials.size(), update->trial + 1));
    read.trials[update->trial].apply(*update);
  });
  for (size_t number = 0; number < read.trials.size(); ++number) read.trials[number].number = number;
  std::erase_if(read.trials, [&](const LoggedTrial& trial) { return !read.log.stands(trial.number); });
  return read;
}

const LoggedTrial* find_trial_in(const std::vector<LoggedTrial>& trials, size_t number) {
  const auto found = std::ranges::lower_bound(trials, number, {}, &LoggedTrial::number);
  return found != trials.end() && found->number == number ? &*found : nullptr;
}

}  // namespace tunefarm
