#include "search/model/siblings.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace tunefarm {
namespace {

struct Sibling {
  size_t size;
  double weight;
};

// Returns the logarithm of a score's slowdown. It is capped, as it does not matter how bad a bad one is.
double log_slowdown(double score, const Ledger::Results& results) {
  constexpr double kMaxSlowdown = 4;
  const double slowdown = score / *results.best_score;
  return std::log(slowdown < kMaxSlowdown ? std::max(slowdown, 1.0) : kMaxSlowdown);
}

// Returns the correlation of two sizes' slowdowns where both have passed. With few such configurations, it is
// drawn towards that of sizes that are somewhat alike.
double agreement_of(const Ledger::Results& own, const Ledger::Results& other) {
  constexpr double kUsualAgreement = 0.5;
  constexpr double kWeightOfUsual = 3;
  constexpr size_t kMaxCompared = 256;
  std::vector<std::pair<double, double>> pairs;
  for (size_t i = 0; i < std::min(own.configurations.size(), kMaxCompared); ++i) {
    const double own_score = own.scores.at(own.configurations[i]);
    const auto found = other.scores.find(own.configurations[i]);
    if (found != other.scores.end() && own_score != kFailedTime && found->second != kFailedTime)
      pairs.emplace_back(log_slowdown(own_score, own), log_slowdown(found->second, other));
  }

  const auto count = static_cast<double>(pairs.size());
  double mean_x = 0;
  double mean_y = 0;
  for (const auto& [x, y] : pairs) {
    mean_x += x / count;
    mean_y += y / count;
  }
  double xx = 0;
  double xy = 0;
  double yy = 0;
  for (const auto& [x, y] : pairs) {
    xx += (x - mean_x) * (x - mean_x);
    xy += (x - mean_x) * (y - mean_y);
    yy += (y - mean_y) * (y - mean_y);
  }
  const double correlation = xx * yy > 0 ? xy / std::sqrt(xx * yy) : 0;
  return (count * correlation + kWeightOfUsual * kUsualAgreement) / (count + kWeightOfUsual);
}

std::vector<Sibling> closest_siblings(const Ledger& ledger, size_t size) {
  constexpr size_t kMaxSiblings = 16;
  std::vector<Sibling> siblings;
  for (size_t other = 0; other < ledger.sizes(); ++other) {
    if (other == size || !ledger.results(other).best_score) continue;
    const double agreement = agreement_of(ledger.results(size), ledger.results(other));
    // The ratio of what the other size explains to what it does not is squared, so that the closest dominate.
    const double ratio = agreement * agreement / (1 - agreement * agreement);
    if (agreement > 0) siblings.push_back({other, ratio * ratio});
  }
  std::ranges::stable_sort(siblings, std::greater(), &Sibling::weight);
  siblings.resize(std::min(siblings.size(), kMaxSiblings));
  return siblings;
}

}  // namespace

std::optional<Experience> experience_of_siblings(const Ledger& ledger, size_t size) {
  struct Mean {
    double sum = 0;
    double weight = 0;
  };
  std::map<size_t, Mean> log_slowdowns;  // by configuration
  for (const auto& [other, weight] : closest_siblings(ledger, size)) {
    const Ledger::Results& results = ledger.results(other);
    for (const auto& [configuration, score] : results.scores) {
      if (score == kFailedTime) continue;
      Mean& mean = log_slowdowns[configuration];
      mean.sum += weight * log_slowdown(score, results);
      mean.weight += weight;
    }
  }

  Experience experience;
  for (const auto& [configuration, mean] : log_slowdowns) {
    std::optional<Point> point = ledger.point_at(size, configuration);
    if (!point) continue;
    experience.points.push_back(std::move(*point));
    experience.times.push_back(std::exp(mean.sum / mean.weight));
  }
  return experience.points.size() > 1 ? std::optional(std::move(experience)) : std::nullopt;
}

}  // namespace tunefarm
