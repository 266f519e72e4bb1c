#include "simulator/model/sampling.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace tunefarm::sim {
namespace {

// These budgets and costs are in interpreted instructions. A start is the trace of a group's first item.
constexpr uint64_t kForWholeGroups = 400'000;
constexpr uint64_t kForStarts = 600'000;
constexpr uint64_t kMinOfAStart = 400;
constexpr uint64_t kCostOfAnyStart = 100;
constexpr uint64_t kForUnlikeGroups = 4'000'000;

// A group is unlike another if the lengths of their first items differ by more than this factor.
constexpr double kUnlike = 2;
constexpr size_t kMinWaves = 3;
constexpr size_t kMaxWaves = 8;
// This is 2 minus the golden ratio. Its multiples modulo 1 form a low-discrepancy sequence: they spread
// evenly, and line up with no grid.
constexpr double kGoldenShare = 0.381966;

double length_of_first_item(const GroupTrace& trace) {
  double length = 0;
  for (const Step& step : trace.warps[0].steps) length += (step.lanes & 1) != 0 ? step.weight : 0;
  return length;
}

// Maps the fractional part of `share` to an index below `count`.
size_t at_share(double share, size_t count) {
  return static_cast<size_t>(std::fmod(share, 1) * static_cast<double>(count));
}

// Returns the groups to trace whole, in order of priority, possibly with repeats. An interior group comes
// first, because it stands for every group that is not told apart from it.
std::vector<size_t> groups_to_trace(const Extent& groups) {
  const size_t all = volume_of(groups);
  const size_t inner =
      at_share(kGoldenShare, groups[0]) +
      groups[0] * (at_share(kGoldenShare, groups[1]) + groups[1] * at_share(kGoldenShare, groups[2]));
  return {inner, all - 1, 0, at_share(2 * kGoldenShare, all), at_share(3 * kGoldenShare, all)};
}

// Takes a sample within the budgets above. The constructor traces the first whole groups.
class Sampler {
 public:
  Sampler(Tracer& tracer, const Extent& groups, uint64_t limit)
      : tracer_(tracer), limit_(limit), sample_{volume_of(groups)} {
    for (const size_t number : groups_to_trace(groups)) {
      if (!sample_.wholes.empty() &&
          sample_.instructions + sample_.wholes.back().trace.instructions > kForWholeGroups)
        break;
      if (std::ranges::count(sample_.wholes, number, &Sample::Whole::number) == 0) add_whole(number);
    }
  }

  // Chooses waves by stratified sampling: the full waves are cut into consecutive ranges, and one wave stands
  // for each range. A partial last wave is always included.
  Sample take(size_t resident) {
    const size_t full_waves = sample_.groups / resident;
    const size_t rest = sample_.groups % resident;
    const uint64_t of_a_wave = std::min(resident, sample_.groups) *
                               (sample_.wholes[0].trace.warps[0].steps.size() + kCostOfAnyStart);
    const size_t wanted =
        std::min(full_waves, std::clamp<size_t>(kForStarts / of_a_wave, kMinWaves, kMaxWaves));
    of_a_start_ = std::max(kMinOfAStart, kForStarts / (wanted * resident + rest));

    for (size_t stratum = 0; stratum < wanted; ++stratum) {
      const size_t first = stratum * full_waves / wanted;
      const size_t waves = (stratum + 1) * full_waves / wanted - first;
      add_wave((first + at_share(static_cast<double>(stratum) * kGoldenShare, waves)) * resident, resident,
               waves);
    }
    if (rest > 0) add_wave(full_waves * resident, rest, 1);
    sample_.longest_item = std::ranges::max(lengths_);
    return std::move(sample_);
  }

 private:
  void add_whole(size_t number) {
    sample_.wholes.push_back({number, tracer_.whole(number, limit_)});
    lengths_.push_back(length_of_first_item(sample_.wholes.back().trace));
    sample_.instructions += sample_.wholes.back().trace.instructions;
  }

  void add_wave(size_t first, size_t count, size_t weight) {
    Sample::Wave wave{{}, static_cast<double>(weight)};
    for (size_t number = first; number < first + count; ++number) wave.members.push_back(member_for(number));
    sample_.waves.push_back(std::move(wave));
  }

  // Traces a group's first item, and matches the group to the whole group whose first item is closest in
  // length. If none is close, the group is traced whole too, while the budget lasts. The budget that short
  // items save lets a long one run to its end, and later items that are cut off are assumed to be like that
  // one.
  Sample::Member member_for(size_t number) {
    const auto same = std::ranges::find(sample_.wholes, number, &Sample::Whole::number);
    if (same != sample_.wholes.end()) return {number, static_cast<size_t>(same - sample_.wholes.begin())};
    Sample::Member member{number, long_like_, long_work_,
                          tracer_.first_item(number, savings_ >= 0 ? limit_ / 4 : of_a_start_)};
    savings_ += 2 * static_cast<int64_t>(of_a_start_) - static_cast<int64_t>(member.start.instructions);
    if (!member.start.is_whole) return member;

    const double length = length_of_first_item(member.start);
    const auto distance = [&](double other) { return std::max(length / other, other / length); };
    member.like = static_cast<size_t>(std::ranges::min_element(lengths_, {}, distance) - lengths_.begin());
    if (distance(lengths_[member.like]) > kUnlike && sample_.instructions < kForUnlikeGroups) {
      add_whole(number);
      member.like = lengths_.size() - 1;
    }
    member.work = length / lengths_[member.like];
    if (member.start.instructions > of_a_start_)
      std::tie(long_like_, long_work_) = std::tie(member.like, member.work);
    return member;
  }

  Tracer& tracer_;
  uint64_t limit_;
  Sample sample_;
  std::vector<double> lengths_;  // the length of each whole group's first item
  uint64_t of_a_start_ = 0;      // the budget for one first item
  int64_t savings_ = 0;          // unspent budget; negative after a long item
  size_t long_like_ = 0;         // the `like` and `work` of the latest long item that finished
  double long_work_ = 1;
};

}  // namespace

Sample take_sample(Tracer& tracer, const Extent& groups, size_t resident, uint64_t limit) {
  return Sampler(tracer, groups, limit).take(resident);
}

}  // namespace tunefarm::sim
