#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "search/model/similarity.h"
#include "search/strategy.h"

namespace tunefarm {

// Predicts the score of any point from one experience. A point that the experience tried keeps its own score.
// Any other gets the posterior mean of a Gaussian process regression on the trials that telling_trials()
// selects.
class Opinion {
 public:
  // `similarity` must outlive the opinion. The regression takes at most `max_support` trials.
  Opinion(const Experience& experience, const Similarity& similarity, size_t max_support = 256);

  // Returns the predicted score of each point. Higher is faster.
  [[nodiscard]] std::vector<float> of(std::span<const Point> points) const;
  // Returns the experience's fastest points, fastest first. They need not be valid in the present space.
  [[nodiscard]] const std::vector<Point>& favourites() const { return favourites_; }

 private:
  const Similarity* similarity_;
  std::unordered_map<Point, float, PointHash> known_;
  std::vector<Point> support_;  // the points that the regression is fitted to
  std::vector<float> weights_;  // one for each support point
  std::vector<Point> favourites_;
};

// Returns a few valid points to try first, chosen by greedy maximum coverage so that each experience has one
// of its best among them. Returns none if no experience has a favourite that is valid in `space`.
std::vector<Point> covering_points(const Space& space, const Prior& prior);

}  // namespace tunefarm
