#pragma once

#include <vector>

// Robust statistics, which a few outliers do not move. Each function needs at least one number.
namespace tunefarm {

double median_of(std::vector<double> numbers);
// Returns the mean without the lowest and the highest fifth of the numbers.
double trimmed_mean_of(std::vector<double> numbers);
// Estimates the standard deviation of normal noise from the median absolute difference of successive draws.
double deviation_of_steps(std::vector<double> steps);

// A time counts as disturbed by interference if it exceeds the usual time by this factor.
constexpr double kDisturbedFactor = 1.15;
// Estimates the usual time, as the median of the times up to kDisturbedFactor times the lower quartile.
// Interference only adds time, so this works as long as a quarter of the times are free of it.
double quiet_level_of(std::vector<double> times);

}  // namespace tunefarm
