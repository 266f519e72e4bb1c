#include "search/model/additive_model.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "search/model/similarity.h"

namespace tunefarm {

AdditiveModel::AdditiveModel(const std::vector<Axis>& axes) {
  constexpr size_t kMaxDeviations = 96;  // of all axes, which bounds the cost of a fit
  constexpr size_t kLongestShortAxis = 16;
  constexpr double kPenaltyOfConstant = 1e-6;
  constexpr double kPenaltyOfSlope = 0.05;
  constexpr double kPenaltyOfDeviation = 3;
  std::vector<double> penalties{kPenaltyOfConstant};
  size_t deviations = 0;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const size_t count = axes[axis].values.size();
    if (count < 2) continue;
    Term& term = terms_.emplace_back(Term{axis, positions_of(axes[axis]), std::ssize(penalties)});
    penalties.push_back(kPenaltyOfSlope);
    if (count > kLongestShortAxis || deviations + count > kMaxDeviations) continue;
    term.first_deviation = std::ssize(penalties);
    penalties.insert(penalties.end(), count, kPenaltyOfDeviation);
    deviations += count;
  }
  penalties_ = Eigen::VectorXd::Map(penalties.data(), std::ssize(penalties));
  gram_.setZero(penalties_.size(), penalties_.size());
  moments_.setZero(penalties_.size());
}

void AdditiveModel::add(const Point& point, double value) {
  std::vector<std::pair<Eigen::Index, double>> features{{0, 1}};
  for (const Term& term : terms_) {
    features.emplace_back(term.slope, term.positions[point[term.axis]]);
    if (term.first_deviation) features.emplace_back(*term.first_deviation + point[term.axis], 1);
  }
  for (const auto& [row, amount] : features) {
    moments_[row] += amount * value;
    for (const auto& [column, other] : features) gram_(row, column) += amount * other;
  }
  squares_ += value * value;
  ++examples_;
}

AdditiveModel::Prediction AdditiveModel::predict(std::span<const Point> points) const {
  Eigen::MatrixXd penalised = gram_;
  penalised.diagonal() += penalties_;
  const Eigen::VectorXd weights = penalised.llt().solve(moments_);

  // A few examples are fitted too well, so the error begins at that of a model that knows nothing.
  const double unexplained = std::max(0.0, squares_ - weights.dot(moments_));
  const auto error = static_cast<float>(std::sqrt((1 + unexplained) / static_cast<double>(examples_)));

  Prediction prediction{Eigen::ArrayXf::Constant(std::ssize(points), static_cast<float>(weights[0])), error};
  for (const Term& term : terms_) {
    std::vector<float> effects;
    for (const float position : term.positions) {
      const double deviation =
          term.first_deviation ? weights[*term.first_deviation + std::ssize(effects)] : 0;
      effects.push_back(static_cast<float>(weights[term.slope] * position + deviation));
    }
    float* value = prediction.values.data();
    for (const Point& point : points) *value++ += effects[point[term.axis]];
  }
  return prediction;
}

}  // namespace tunefarm
