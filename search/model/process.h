#pragma once

#include <Eigen/Core>
#include <vector>

namespace tunefarm {

// The variance of a score's own noise.
constexpr float kScoreNoise = 0.01F;

// A Gaussian process over a fixed set of points, conditioned on one more at a time by extending a Cholesky
// factor. Its variance needs no values, so trials that are still in flight already keep proposals apart.
class Process {
 public:
  Process(Eigen::VectorXf prior_variance, Eigen::Index capacity);

  [[nodiscard]] const Eigen::VectorXf& variance() const { return variance_; }

  // `covariance` is that of the point with every point. At most `capacity` times.
  void condition_on(Eigen::Index point, const Eigen::VectorXf& covariance);
  // At every point, given the values of the first points that it was conditioned on.
  [[nodiscard]] Eigen::VectorXf mean(const Eigen::VectorXf& values) const;

 private:
  Eigen::Index size_ = 0;
  Eigen::MatrixXf factor_;    // L, of the conditioned points' covariance
  Eigen::MatrixXf whitened_;  // every point's covariance with them, times the inverse of L's transpose
  Eigen::VectorXf variance_;
};

// Times as scores with mean 0 and variance about 1, the fastest highest and failures last. Only their order
// counts, so a few very slow trials do not flatten the differences between the good ones.
Eigen::VectorXf scores_of(const std::vector<double>& times);

// At most `most` indices of `times`, in order: half for the fastest, half spread over the other ranks.
std::vector<size_t> telling_trials(const std::vector<double>& times, size_t most);

}  // namespace tunefarm
