#include "search/model/surrogate.h"

#include <Eigen/Cholesky>
#include <cmath>
#include <numbers>
#include <utility>

namespace tunefarm {
namespace {

// Opinions supply the prior mean, and two terms of the covariance. kCostOfDisagreement makes points less
// similar if the opinions rate them differently. kDoubtOfOpinions is the variance of each opinion's weight,
// which lets trials overrule or even reverse an opinion.
constexpr float kCostOfDisagreement = 0.1F;
constexpr float kDoubtOfOpinions = 0.3F;

// Returns the opinions' scores for the pool, with a column for each opinion. They are scaled so that the
// number of opinions does not matter.
Eigen::MatrixXf ratings_of(const std::vector<Point>& pool, const std::vector<Opinion>& opinions) {
  Eigen::MatrixXf ratings(std::ssize(pool), std::ssize(opinions));
  for (Eigen::Index j = 0; j < ratings.cols(); ++j) {
    ratings.col(j) = Eigen::VectorXf::Map(opinions[static_cast<size_t>(j)].of(pool).data(), ratings.rows()) /
                     std::sqrt(static_cast<float>(ratings.cols()));
  }
  return ratings;
}

// Returns the expected excess over 0 of a normal variable with variance 1 and mean `z`. A rational function
// stands in for the normal tail, within a fifth, so that Eigen can vectorise it.
Eigen::ArrayXf expected_excess(const Eigen::ArrayXf& z) {
  constexpr float kFarthest = 9;  // keeps the result clear of denormal numbers
  constexpr float kDensityAtZero = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
  const Eigen::ArrayXf x = z.abs().min(kFarthest);
  return z.max(0) + kDensityAtZero * (x.square() * -0.5F).exp() / (1 + x * (1.2F + 0.75F * x));
}

}  // namespace

Surrogate::Surrogate(std::vector<Point> pool, const Similarity& similarity,
                     const std::vector<Opinion>& opinions, size_t capacity)
    : pool_(std::move(pool)),
      similarity_(similarity),
      opinions_(ratings_of(pool_, opinions)),
      process_((opinions_.rowwise().squaredNorm() * kDoubtOfOpinions).array() + 1,
               static_cast<Eigen::Index>(capacity)),
      room_(capacity),
      trials_(pool_.size()) {
  for (const Point& point : pool_) index_of_.emplace(point, std::ssize(index_of_));
}

std::optional<Eigen::Index> Surrogate::index_of(const Point& point) const {
  const auto found = index_of_.find(point);
  return found != index_of_.end() ? std::optional(found->second) : std::nullopt;
}

bool Surrogate::add_trial(const Point& point) {
  const std::optional<Eigen::Index> index = index_of(point);
  if (index && !is_candidate(*index)) return true;
  if (!index || room_ == 0) return false;

  Eigen::VectorXf covariance(opinions_.rows());
  similarity_.compare(point, pool_, {covariance.data(), pool_.size()});
  if (opinions_.cols() > 0) {
    const Eigen::VectorXf distance = (opinions_.rowwise() - opinions_.row(*index)).rowwise().squaredNorm();
    covariance.array() *= (distance.array() * -kCostOfDisagreement).exp();
    covariance += kDoubtOfOpinions * opinions_ * opinions_.row(*index).transpose();
  }
  trials_[static_cast<size_t>(*index)] = {process_.condition_on(*index, covariance)};
  --room_;
  return true;
}

void Surrogate::add_result(const Point& point, double time) {
  const std::optional<Eigen::Index> index = index_of(point);
  if (!index || is_candidate(*index)) return;
  Trial& trial = *trials_[static_cast<size_t>(*index)];
  if (std::exchange(trial.has_result, true)) return;
  process_.complete(trial.observation);
  timed_.push_back(*index);
  times_.push_back(time);
}

void Surrogate::predict(const std::vector<Trend>& trends) {
  Eigen::VectorXf expected =
      opinions_.rowwise().sum() / std::sqrt(std::max(1.0F, static_cast<float>(opinions_.cols())));
  Eigen::MatrixXf guesses(expected.size(), std::ssize(trends));
  for (Eigen::Index j = 0; j < std::ssize(trends); ++j) {
    const Trend& trend = trends[static_cast<size_t>(j)];
    expected += trend.weight * trend.values;
    guesses.col(j) = std::sqrt(trend.doubt) * trend.values;
  }
  if (times_.empty()) {
    // The best score so far is taken to be a standard deviation above the best guess.
    lead_ = expected.array() - expected.maxCoeff() - 1;
    return;
  }

  // Scores are relative to the trials so far, so the guesses are centred on those trials too.
  const Eigen::VectorXf scores = scores_of(times_);
  expected.array() -= expected(timed_).mean();
  guesses.rowwise() -= guesses(timed_, Eigen::indexing::all).colwise().mean().eval();

  // Correct the trends' weights by generalised least squares. The process explains what they leave.
  const Eigen::VectorXf surprise = process_.whiten(scores - expected(timed_));
  const Eigen::MatrixXf design = process_.whiten(guesses(timed_, Eigen::indexing::all));
  Eigen::MatrixXf precision = design.transpose() * design;
  precision.diagonal().array() += 1;
  const Eigen::VectorXf corrections = precision.llt().solve(design.transpose() * surprise);
  const Eigen::VectorXf residual = surprise - design * corrections;
  lead_ = (expected + guesses * corrections + process_.mean(residual)).array() - scores.maxCoeff();
}

Eigen::ArrayXf Surrogate::expected_improvement() const {
  const Eigen::ArrayXf spread = (process_.variance().array() + 1e-6F).sqrt();
  return spread * expected_excess(lead_ / spread);
}

}  // namespace tunefarm
