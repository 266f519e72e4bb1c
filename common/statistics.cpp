#include "common/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tunefarm {

double median_of(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  return (numbers[(numbers.size() - 1) / 2] + numbers[numbers.size() / 2]) / 2;
}

double trimmed_mean_of(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  const ptrdiff_t cut = (std::ssize(numbers) + 2) / 5;
  return std::reduce(numbers.begin() + cut, numbers.end() - cut) /
         static_cast<double>(std::ssize(numbers) - 2 * cut);
}

double deviation_of_steps(std::vector<double> steps) {
  constexpr double kMedianStep = 0.954;  // median absolute difference of two standard normal draws
  for (double& step : steps) step = std::abs(step);
  return median_of(std::move(steps)) / kMedianStep;
}

double quiet_level_of(std::vector<double> times) {
  std::ranges::sort(times);
  times.erase(std::ranges::upper_bound(times, kDisturbedFactor * times[times.size() / 4]), times.end());
  return median_of(std::move(times));
}

}  // namespace tunefarm
