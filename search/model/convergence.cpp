#include "search/model/convergence.h"

#include <algorithm>

namespace tunefarm {
namespace {

constexpr size_t kMaxTrialsWithoutBudget = 500;
constexpr Count kMinPatience = 48;
constexpr Count kMaxPatience = 128;
constexpr Count kPointsForEachTrialOfPatience = 16;

// Returns how many results have followed the last one that gained over a hundredth.
size_t results_since_gain(const std::vector<double>& times) {
  constexpr double kGain = 0.99;
  double mark = kFailedTime;
  size_t since = 0;
  for (const double time : times) {
    since = time < kGain * mark ? 0 : since + 1;
    if (since == 0) mark = time;
  }
  return since;
}

// Returns whether most results are so near the best that the choice hardly matters.
bool is_flat(const std::vector<double>& times) {
  constexpr double kNear = 1.03;
  const double best = std::ranges::min(times);
  return 2 * std::ranges::count_if(times, [&](double time) { return time <= kNear * best; }) >
         std::ssize(times);
}

}  // namespace

bool has_converged(const History& history, const Space& space) {
  const std::vector<double>& times = history.times;
  if (history.points.size() <= kTrialsOfTinySpace) return false;
  if (history.points.size() >= kMaxTrialsWithoutBudget) return true;
  if (times.empty() || std::ranges::min(times) == kFailedTime) return history.points.size() >= kUsualTrials;

  const Count patience =
      std::clamp(space.count() / kPointsForEachTrialOfPatience, kMinPatience, kMaxPatience);
  return static_cast<Count>(results_since_gain(times)) >= (is_flat(times) ? kMinPatience : patience);
}

}  // namespace tunefarm
