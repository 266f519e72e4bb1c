#include "search/model/prior.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <utility>

#include "search/model/gaussian_process.h"

namespace tunefarm {
namespace {

constexpr size_t kFavourites = 64;

// Lowers every experience's worth of the candidates that are like the chosen one, as they would tell little
// more.
void discount_alike(const Similarity& similarity, const std::vector<Point>& candidates, size_t chosen,
                    std::vector<std::vector<float>>& worth) {
  constexpr float kDiscountOfTwin = 0.4F;
  std::vector<float> likeness(candidates.size());
  similarity.compare(candidates[chosen], candidates, likeness);
  for (std::vector<float>& of_experience : worth) {
    for (size_t i = 0; i < candidates.size(); ++i) of_experience[i] *= 1 - kDiscountOfTwin * likeness[i];
  }
}

}  // namespace

Opinion::Opinion(const Experience& experience, const Similarity& similarity, size_t max_support)
    : similarity_(&similarity) {
  const std::vector<double>& times = experience.times;
  const Eigen::VectorXf scores = scores_of(times);
  for (size_t i = 0; i < times.size(); ++i) {
    known_[experience.points[i]] = scores[static_cast<Eigen::Index>(i)];
  }

  std::vector<size_t> chosen = telling_trials(times, max_support);
  std::ranges::stable_sort(chosen, {}, [&](size_t trial) { return times[trial]; });
  const auto count = std::ssize(chosen);
  Eigen::VectorXd values(count);
  for (const size_t trial : chosen) {
    values[std::ssize(support_)] = scores[static_cast<Eigen::Index>(trial)];
    support_.push_back(experience.points[trial]);
    if (favourites_.size() < kFavourites && times[trial] != kFailedTime) {
      favourites_.push_back(support_.back());
    }
  }

  // Solve (K + noise * I) * weights = scores by Cholesky decomposition, where K is the support's covariance.
  Eigen::MatrixXf covariance(count, count);
  for (Eigen::Index i = 0; i < count; ++i) {
    similarity.compare(support_[static_cast<size_t>(i)], support_,
                       {covariance.col(i).data(), support_.size()});
  }

  covariance.diagonal().array() += kScoreNoise;
  const Eigen::VectorXf weights = covariance.cast<double>().llt().solve(values).cast<float>();
  weights_.assign(weights.begin(), weights.end());
}

std::vector<float> Opinion::of(std::span<const Point> points) const {
  std::vector<float> scores(points.size());
  std::vector<size_t> places;  // of the points that the experience has not tried
  std::vector<Point> untried;
  for (size_t i = 0; i < points.size(); ++i) {
    if (const auto found = known_.find(points[i]); found != known_.end()) {
      scores[i] = found->second;
    } else {
      places.push_back(i);
      untried.push_back(points[i]);
    }
  }

  std::vector<float> likeness(untried.size());
  for (size_t j = 0; j < support_.size(); ++j) {
    similarity_->compare(support_[j], untried, likeness);
    for (size_t i = 0; i < untried.size(); ++i) scores[places[i]] += weights_[j] * likeness[i];
  }
  return scores;
}

std::vector<Point> covering_points(const Space& space, const Prior& prior) {
  constexpr size_t kCoveringPoints = 8;
  // The candidates are the favourites of all experiences that are valid here.
  const Similarity similarity(space.axes());
  std::vector<Opinion> opinions;
  std::vector<Point> candidates;
  for (const Experience& experience : prior) {
    for (const Point& point : opinions.emplace_back(experience, similarity).favourites()) {
      if (space.contains(point) && std::ranges::find(candidates, point) == candidates.end()) {
        candidates.push_back(point);
      }
    }
  }
  if (candidates.empty()) return {};

  // Compute each candidate's worth to each experience: 1 for its best, falling exponentially with the score.
  std::vector<std::vector<float>> worth;
  for (const Opinion& opinion : opinions) {
    std::vector<float>& scores = worth.emplace_back(opinion.of(candidates));
    const float top = std::ranges::max(scores);
    for (float& score : scores) score = std::exp(score - top);
  }

  // Repeatedly take the candidate that adds the most worth over all experiences.
  std::vector<Point> chosen;
  std::vector<float> covered(opinions.size());
  while (chosen.size() < std::min(kCoveringPoints, candidates.size())) {
    size_t best = 0;
    float best_gain = 0;
    for (size_t i = 0; i < candidates.size(); ++i) {
      float gain = 0;
      for (size_t j = 0; j < opinions.size(); ++j) gain += std::max(0.0F, worth[j][i] - covered[j]);
      if (gain > best_gain) std::tie(best, best_gain) = std::pair(i, gain);
    }
    if (best_gain == 0) {  // every experience is covered, so start over with the other points
      if (std::ranges::max(covered) == 0) break;
      std::ranges::fill(covered, 0.0F);
      continue;
    }
    chosen.push_back(candidates[best]);
    for (size_t j = 0; j < opinions.size(); ++j) {
      covered[j] = std::max(covered[j], std::exchange(worth[j][best], 0.0F));
    }
    discount_alike(similarity, candidates, best, worth);
  }
  return chosen;
}

}  // namespace tunefarm
