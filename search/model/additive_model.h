#pragma once

#include <Eigen/Core>
#include <optional>
#include <span>
#include <vector>

#include "common/axis.h"

namespace tunefarm {

// Ridge regression of a quantity on a sum of terms, one for each parameter. A number's term is linear in its
// logarithm, so the logarithm of a product of parameters is learnt from a few examples. Each value of a short
// axis may also deviate from that line.
class AdditiveModel {
 public:
  struct Prediction {
    Eigen::ArrayXf values;
    float error;  // the standard deviation to expect of a value
  };

  explicit AdditiveModel(const std::vector<Axis>& axes);

  [[nodiscard]] size_t examples() const { return examples_; }
  void add(const Point& point, double value);
  // Requires an example.
  [[nodiscard]] Prediction predict(std::span<const Point> points) const;

 private:
  // The features of one axis, as indices into the weights.
  struct Term {
    size_t axis;
    std::vector<float> positions;  // of each value; all 0 on an unordered axis
    Eigen::Index slope;
    std::optional<Eigen::Index> first_deviation;  // one follows for each value
  };

  std::vector<Term> terms_;
  Eigen::VectorXd penalties_;
  // These are the sums of the normal equations.
  Eigen::MatrixXd gram_;
  Eigen::VectorXd moments_;
  double squares_ = 0;
  size_t examples_ = 0;
};

}  // namespace tunefarm
