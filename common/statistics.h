#pragma once

#include <vector>

// Summaries that a few wild samples do not move. Each needs at least one number.
namespace tunefarm {

double median_of(std::vector<double> numbers);
// Without the lowest and the highest fifth.
double trimmed_mean_of(std::vector<double> numbers);
// The standard deviation of normal noise whose successive draws differ by these steps.
double deviation_of_steps(std::vector<double> steps);

// A time is disturbed where it is this much above the usual one.
constexpr double kDisturbedFactor = 1.15;
// The usual time. Disturbances only add to it, so it shows while a quarter of the times are free of them.
double quiet_level_of(std::vector<double> times);

}  // namespace tunefarm
