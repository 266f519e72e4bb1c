#pragma once

#include <Eigen/Core>
#include <vector>

namespace tunefarm {

// The variance of the observation noise in a score.
constexpr float kScoreNoise = 0.01F;

// Gaussian process regression over a fixed set of points. It is conditioned on one point at a time, by
// extending a Cholesky factor. The posterior variance does not depend on the observed values, so trials that
// are still in flight already keep new proposals away from them. Their values may follow in any order.
class GaussianProcess {
 public:
  // `prior_variance` has an entry for each point. `capacity` is the maximum number of observations.
  GaussianProcess(Eigen::VectorXf prior_variance, Eigen::Index capacity);

  // Returns the posterior variance at every point.
  [[nodiscard]] const Eigen::VectorXf& variance() const { return variance_; }

  // Adds an observation at `point`, and returns its number. `covariance` is the prior covariance of that
  // point with every point.
  Eigen::Index condition_on(Eigen::Index point, const Eigen::VectorXf& covariance);
  // Says that an observation has a value. The methods below take values in the order of these calls.
  void complete(Eigen::Index observation);

  // Returns the values, which may have several columns, transformed so that the prior makes them independent
  // with variance 1.
  [[nodiscard]] Eigen::MatrixXf whiten(const Eigen::MatrixXf& values) const;
  // Returns the posterior mean at every point, for a prior mean of zero, from the whitened values.
  [[nodiscard]] Eigen::VectorXf mean(const Eigen::VectorXf& whitened_values) const;

 private:
  Eigen::Index size_ = 0;
  Eigen::MatrixXf factor_;    // the Cholesky factor L of the observed points' covariance
  Eigen::MatrixXf whitened_;  // every point's covariance with them, times the inverse of L's transpose
  Eigen::VectorXf variance_;
  std::vector<Eigen::Index> complete_;
  Eigen::MatrixXf complete_factor_;  // the Cholesky factor for the complete observations alone
};

// Converts times to rank-based scores with mean about 0 and variance about 1. The fastest scores highest,
// failures score lowest, and equal times share a score. Only the order counts, so a few very slow trials do
// not flatten the differences between the good ones.
Eigen::VectorXf scores_of(const std::vector<double>& times);

// Selects the trials that are most informative for a model, and returns at most `maximum` indices into
// `times`, in ascending order. If there are too many, half are the fastest and half are spread evenly over
// the other ranks.
std::vector<size_t> telling_trials(const std::vector<double>& times, size_t maximum);

}  // namespace tunefarm
