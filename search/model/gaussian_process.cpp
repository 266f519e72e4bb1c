#include "search/model/gaussian_process.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tunefarm {
namespace {

std::vector<size_t> fastest_first(const std::vector<double>& times) {
  std::vector<size_t> order(times.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, {}, [&](size_t trial) { return times[trial]; });
  return order;
}

}  // namespace

GaussianProcess::GaussianProcess(Eigen::VectorXf prior_variance, Eigen::Index capacity)
    : factor_(Eigen::MatrixXf::Zero(capacity, capacity)),
      whitened_(prior_variance.size(), capacity),
      variance_(std::move(prior_variance)),
      complete_factor_(capacity, capacity) {}

Eigen::Index GaussianProcess::condition_on(Eigen::Index point, const Eigen::VectorXf& covariance) {
  const Eigen::Index known = size_;
  const Eigen::VectorXf row = whitened_.row(point).head(known);
  const float diagonal = std::sqrt(variance_[point] + kScoreNoise);
  factor_.row(known).head(known) = row;
  factor_(known, known) = diagonal;
  whitened_.col(known) = (covariance - whitened_.leftCols(known) * row) / diagonal;
  variance_ = (variance_ - whitened_.col(known).cwiseAbs2()).cwiseMax(0);
  return size_++;
}

void GaussianProcess::complete(Eigen::Index observation) {
  const Eigen::Index known = std::ssize(complete_);
  const Eigen::VectorXf own_row = factor_.row(observation).head(size_);
  const Eigen::VectorXf covariance = factor_.topLeftCorner(size_, size_) * own_row;
  const Eigen::VectorXf row = whiten(covariance(complete_));
  complete_factor_.row(known).head(known) = row;
  complete_factor_(known, known) =
      std::sqrt(std::max(covariance[observation] - row.squaredNorm(), kScoreNoise));
  complete_.push_back(observation);
}

Eigen::MatrixXf GaussianProcess::whiten(const Eigen::MatrixXf& values) const {
  Eigen::MatrixXf whitened = values;
  for (Eigen::Index column = 0; column < values.cols(); ++column) {
    complete_factor_.topLeftCorner(values.rows(), values.rows())
        .triangularView<Eigen::Lower>()
        .solveInPlace(whitened.col(column));
  }
  return whitened;
}

// The mean is the points' covariance with the observations, times a weight for each. That covariance is
// whitened_ times L's transpose, and an observation without a value weighs nothing.
Eigen::VectorXf GaussianProcess::mean(const Eigen::VectorXf& whitened_values) const {
  const Eigen::Index known = std::ssize(complete_);
  const Eigen::Index used = known > 0 ? std::ranges::max(complete_) + 1 : 0;
  const Eigen::VectorXf complete_weights = complete_factor_.topLeftCorner(known, known)
                                               .transpose()
                                               .triangularView<Eigen::Upper>()
                                               .solve(whitened_values);
  Eigen::VectorXf weights = Eigen::VectorXf::Zero(used);
  weights(complete_) = complete_weights;
  return whitened_.leftCols(used) * (factor_.topLeftCorner(used, used).transpose() * weights);
}

Eigen::VectorXf scores_of(const std::vector<double>& times) {
  const std::vector<size_t> order = fastest_first(times);
  Eigen::VectorXf scores(std::ssize(times));
  for (size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && times[order[end]] == times[order[first]]) ++end;
    const double share = static_cast<double>(first + end) / 2 / static_cast<double>(order.size());
    // The square root of a uniform variable has mean 2/3 and variance 1/18. Taking it spreads the best ranks
    // apart.
    const double score = (2.0 / 3 - std::sqrt(share)) * std::sqrt(18.0);
    for (size_t rank = first; rank < end; ++rank) {
      scores[static_cast<Eigen::Index>(order[rank])] = static_cast<float>(score);
    }
  }
  return scores;
}

std::vector<size_t> telling_trials(const std::vector<double>& times, size_t maximum) {
  std::vector<size_t> chosen = fastest_first(times);
  if (chosen.size() > maximum) {
    const size_t fastest = maximum / 2;
    for (size_t i = fastest; i < maximum; ++i) {
      chosen[i] = chosen[fastest + (i - fastest) * (chosen.size() - fastest) / (maximum - fastest)];
    }
    chosen.resize(maximum);
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace tunefarm
