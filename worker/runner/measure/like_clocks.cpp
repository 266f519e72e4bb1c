#include "worker/runner/measure/like_clocks.h"

#include <algorithm>

#include "common/clocks.h"
#include "common/statistics.h"

namespace tunefarm {
namespace {

using ClockedSeries = std::vector<std::vector<ClockedTime>>;

std::optional<ClockedSeries> clocked_times_of(const std::vector<RaceSamples>& racers) {
  ClockedSeries series;
  for (const RaceSamples& samples : racers) {
    std::vector<ClockedTime>& times = series.emplace_back();
    for (const Timing& sample : samples) {
      if (!sample.clock_mhz || sample.cost) return std::nullopt;
      times.push_back({sample.time_ms, *sample.clock_mhz});
    }
  }
  return series;
}

// Returns the median clock of each round.
std::vector<double> clocks_of_rounds(const ClockedSeries& series) {
  std::vector<double> rounds_mhz;
  for (size_t round = 0; round < series.at(0).size(); ++round) {
    std::vector<double> clocks_mhz;
    for (const std::vector<ClockedTime>& times : series) clocks_mhz.push_back(times.at(round).clock_mhz);
    rounds_mhz.push_back(median_of(std::move(clocks_mhz)));
  }
  return rounds_mhz;
}

// Returns the usual ratio of a racer's clock to that of its round.
double own_share_of_clock(const std::vector<ClockedTime>& times, const std::vector<double>& rounds_mhz) {
  std::vector<double> shares;
  for (size_t round = 0; round < times.size(); ++round)
    shares.push_back(times[round].clock_mhz / rounds_mhz[round]);
  return median_of(std::move(shares));
}

}  // namespace

std::vector<RaceSamples> at_like_clocks(std::vector<RaceSamples> racers) {
  const std::optional<ClockedSeries> series = clocked_times_of(racers);
  const std::optional<double> exponent = series ? clock_exponent_of(*series) : std::nullopt;
  if (!exponent) return racers;

  const std::vector<double> rounds_mhz = clocks_of_rounds(*series);
  const double steady_mhz = median_of(rounds_mhz);
  for (size_t racer = 0; racer < racers.size(); ++racer) {
    const std::vector<ClockedTime>& times = (*series)[racer];
    const double own_mhz = steady_mhz * own_share_of_clock(times, rounds_mhz);
    for (size_t round = 0; round < times.size(); ++round) {
      racers[racer][round].time_ms = time_at_clock(times[round], own_mhz, *exponent);
      racers[racer][round].clock_mhz = own_mhz;
    }
  }
  return racers;
}

}  // namespace tunefarm
