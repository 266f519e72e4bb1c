#pragma once

#include <unordered_map>

#include "search/model/gaussian_process.h"
#include "search/model/prior.h"

namespace tunefarm {

// A guess at the scores of a pool, up to a factor that results may confirm, shrink or reverse.
struct Trend {
  Eigen::VectorXf values;
  float weight;  // the factor to expect
  float doubt;   // its variance
};

// The model of one size's scores: a Gaussian process over a pool of points, which holds both the trials that
// were proposed and the candidates for the next.
class Surrogate {
 public:
  // `similarity` must outlive the model, which takes at most `capacity` trials.
  Surrogate(std::vector<Point> pool, const Similarity& similarity, const std::vector<Opinion>& opinions,
            size_t capacity);

  [[nodiscard]] const std::vector<Point>& pool() const { return pool_; }
  [[nodiscard]] std::optional<Eigen::Index> index_of(const Point& point) const;
  [[nodiscard]] bool is_candidate(Eigen::Index index) const { return !trials_[static_cast<size_t>(index)]; }

  // Adds a trial, which may still be in flight. Returns false if the pool lacks it or the model is full.
  bool add_trial(const Point& point);
  // Gives a trial its result. Does nothing for a point that is no trial of the model, or has a result.
  void add_result(const Point& point, double time);

  [[nodiscard]] size_t results() const { return times_.size(); }

  // Updates the predicted scores from the results and the trends.
  void predict(const std::vector<Trend>& trends);
  // Returns by how much each point is expected to pass the best score, as of the last predict().
  [[nodiscard]] Eigen::ArrayXf expected_improvement() const;

 private:
  struct Trial {
    Eigen::Index observation;
    bool has_result = false;
  };

  std::vector<Point> pool_;
  const Similarity& similarity_;
  Eigen::MatrixXf opinions_;  // a column of scores for each
  GaussianProcess process_;
  size_t room_;  // how many more trials can be added
  std::unordered_map<Point, Eigen::Index, PointHash> index_of_;
  std::vector<std::optional<Trial>> trials_;  // for each point of the pool
  std::vector<Eigen::Index> timed_;           // the points that have results, in their order
  std::vector<double> times_;
  Eigen::ArrayXf lead_;  // each point's predicted score, less the best
};

}  // namespace tunefarm
