#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "search/model/similarity.h"
#include "search/strategy.h"

namespace tunefarm {

// What one experience says of any point: its score where it was tried there, else an estimate from the
// most telling of the trials.
class Opinion {
 public:
  // The similarity must outlive it.
  Opinion(const Experience& experience, const Similarity& similarity);

  [[nodiscard]] std::vector<float> of(std::span<const Point> points) const;
  // Its fastest points, fastest first.
  [[nodiscard]] const std::vector<Point>& favourites() const { return favourites_; }

 private:
  const Similarity* similarity_;
  std::unordered_map<Point, float, PointHash> known_;
  std::vector<Point> support_;
  std::vector<float> weights_;
  std::vector<Point> favourites_;
};

// A few valid points, chosen greedily so that one of them is among the best of each experience.
std::vector<Point> covering_points(const Space& space, const Prior& prior);

}  // namespace tunefarm
