#include "worker/devices/sim/model/sampling.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace tunefarm::sim {
namespace {

// Of interpreted instructions.
constexpr uint64_t kForWholeGroups = 400'000;
constexpr uint64_t kForStarts = 600'000;
constexpr uint64_t kLeastOfAStart = 400;
constexpr uint64_t kCostOfAnyStart = 100;
constexpr size_t kMostWaves = 8;
// Its multiples fall evenly, and in step with no grid.
constexpr double kGoldenShare = 0.381966;

double length_of_first_item(const GroupTrace& trace) {
  double length = 0;
  for (const Step& step : trace.warps[0].steps) length += (step.lanes & 1) != 0 ? step.weight : 0;
  return length;
}

size_t at_share(double share, size_t count) {
  return static_cast<size_t>(std::fmod(share, 1) * static_cast<double>(count));
}

// One from the inside comes first, as it stands for all that are not told apart.
std::vector<size_t> groups_to_trace(const Extent& groups) {
  const size_t all = volume_of(groups);
  const size_t inner =
      at_share(kGoldenShare, groups[0]) +
      groups[0] * (at_share(kGoldenShare, groups[1]) + groups[1] * at_share(kGoldenShare, groups[2]));
  return {inner, all - 1, 0, at_share(2 * kGoldenShare, all), at_share(3 * kGoldenShare, all)};
}

Sample::Member member_for(size_t number, const Sample& sample, const std::vector<double>& lengths,
                          Tracer& tracer, uint64_t limit) {
  const auto same = std::ranges::find(sample.wholes, number, &Sample::Whole::number);
  if (same != sample.wholes.end()) return {number, static_cast<size_t>(same - sample.wholes.begin())};
  Sample::Member member{.number = number, .start = tracer.first_item(number, limit)};
  if (!member.start.is_whole) return member;
  const double length = length_of_first_item(member.start);
  const auto nearest =
      std::ranges::min_element(lengths, {}, [&](double other) { return std::abs(std::log(length / other)); });
  member.like = static_cast<size_t>(nearest - lengths.begin());
  member.work = length / *nearest;
  return member;
}

}  // namespace

Sample take_sample(Tracer& tracer, const Extent& groups, size_t resident, uint64_t limit) {
  Sample sample{volume_of(groups)};
  std::vector<double> lengths;
  for (const size_t number : groups_to_trace(groups)) {
    if (std::ranges::count(sample.wholes, number, &Sample::Whole::number) > 0) continue;
    const GroupTrace& trace =
        sample.wholes.emplace_back(Sample::Whole{number, tracer.whole(number, limit)}).trace;
    lengths.push_back(length_of_first_item(trace));
    sample.instructions += trace.instructions;
    if (sample.instructions + trace.instructions > kForWholeGroups) break;
  }
  sample.longest_item = std::ranges::max(lengths);

  const size_t full_waves = sample.groups / resident;
  const size_t rest = sample.groups % resident;
  const uint64_t of_a_wave =
      std::min(resident, sample.groups) * (sample.wholes[0].trace.warps[0].steps.size() + kCostOfAnyStart);
  const size_t wanted = std::min(full_waves, std::clamp<size_t>(kForStarts / of_a_wave, 2, kMostWaves));
  std::set<size_t> chosen;
  for (size_t wave = 0; wave < wanted; ++wave) {
    const size_t first = wave * full_waves / wanted;
    chosen.insert(
        first + at_share(static_cast<double>(wave) * kGoldenShare, (wave + 1) * full_waves / wanted - first));
  }
  if (rest > 0) chosen.insert(full_waves);
  const uint64_t of_a_start = std::max(kLeastOfAStart, 2 * kForStarts / (wanted * resident + rest));
  for (const size_t wave : chosen) {
    Sample::Wave& sampled = sample.waves.emplace_back();
    sampled.weight = wave == full_waves ? 1 : static_cast<double>(full_waves) / static_cast<double>(wanted);
    for (size_t number = wave * resident; number < std::min((wave + 1) * resident, sample.groups); ++number)
      sample.instructions +=
          sampled.members.emplace_back(member_for(number, sample, lengths, tracer, of_a_start))
              .start.instructions;
  }
  return sample;
}

}  // namespace tunefarm::sim
