#include "coordinator/run/race_corrections.h"

#include <algorithm>

namespace tunefarm {

std::vector<size_t> places_to_correct(const RunSetup& setup, const RunLog& results, const Job& race,
                                      const JobResult& result) {
  constexpr double kTellingFactor = 2;
  // Where even the racer that slowed least is slower than this, the device is not the cause: all remember.
  constexpr double kSlowestPace = 10;
  if (setup.device.is_replay() || setup.device.is_simulated()) return {};
  const auto raced_ms = [&](size_t place) { return result.outcomes[place].timing->time_ms; };

  // The racer that slowed least shows how much the device itself has slowed.
  double pace = kSlowestPace;
  for (size_t place = 0; place < race.trials.size(); ++place)
    pace = std::min(pace, raced_ms(place) / results.time_ms(race.trials[place]));
  pace = std::max(pace, 1.0);

  std::vector<size_t> places;
  for (size_t place = 0; place < race.trials.size(); ++place) {
    const size_t trial = race.trials[place];
    const double most_ms = kTellingFactor * pace * results.time_ms(trial) + setup.jitter_ms();
    if (raced_ms(place) > most_ms && !results.is_corrected(trial)) places.push_back(place);
  }
  return places;
}

}  // namespace tunefarm
