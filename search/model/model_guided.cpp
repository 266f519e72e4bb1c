#include <algorithm>
#include <cmath>
#include <numbers>
#include <unordered_map>

#include "search/model/gaussian_process.h"
#include "search/model/prior.h"

namespace tunefarm {
namespace {

// These bound the time and memory of a proposal, however long the campaign or large the space.
constexpr size_t kMaxModelled = 256;  // the maximum number of finished trials in a model
constexpr Count kMaxListed = 20'000;  // in a space up to this size, every point is a candidate
constexpr size_t kRandomCandidates = 1'000;
constexpr size_t kNearbyCandidates = 2'000;
constexpr size_t kProposalsOfOnePool = 8;

// Opinions supply the prior mean, and two terms of the covariance. kCostOfDisagreement makes points less
// similar if the opinions rate them differently. kDoubtOfOpinions is the variance of each opinion's weight,
// which lets trials overrule or even reverse an opinion.
constexpr float kCostOfDisagreement = 0.1F;
constexpr float kDoubtOfOpinions = 0.3F;

// The surrogate model: a Gaussian process over a pool of points, which holds both the trials that were
// proposed and the candidates for the next.
class Model {
 public:
  Model(std::vector<Point> pool, const Similarity& similarity, const std::vector<Opinion>& opinions,
        size_t capacity)
      : pool_(std::move(pool)),
        similarity_(similarity),
        features_(features_of(pool_, opinions)),
        process_(prior_variance(), static_cast<Eigen::Index>(capacity)),
        room_(capacity),
        is_open_(pool_.size(), true) {
    for (size_t i = 0; i < pool_.size(); ++i) index_of_.emplace(pool_[i], i);
  }

  [[nodiscard]] bool has_room_for(const Point& point) const { return room_ > 0 && index_of_.contains(point); }

  // Returns whether its trials still have their places in the history.
  [[nodiscard]] bool follows(const History& history) const {
    for (size_t i = 0; i < trials_.size(); ++i) {
      if (pool_[static_cast<size_t>(rows_[i])] != history.points[trials_[i]]) return false;
    }
    return true;
  }

  // Conditions the model on a trial, which may still be in flight. Requires has_room_for(point). Trials whose
  // results are known must be added first.
  void add_trial(size_t trial, const Point& point) {
    const size_t index = index_of_.at(point);
    const auto row = static_cast<Eigen::Index>(index);
    Eigen::VectorXf covariance(features_.rows());
    similarity_.compare(point, pool_, {covariance.data(), pool_.size()});
    if (features_.cols() > 0) {
      const Eigen::VectorXf distance = (features_.rowwise() - features_.row(row)).rowwise().squaredNorm();
      covariance.array() *= (distance.array() * -kCostOfDisagreement).exp();
      covariance += kDoubtOfOpinions * features_ * features_.row(row).transpose();
    }

    process_.condition_on(row, covariance);
    trials_.push_back(trial);
    rows_.push_back(row);
    is_open_[index] = false;
    --room_;
  }

  // Returns the candidate with the highest expected improvement, or nothing if none is left.
  std::optional<Point> most_promising(const History& history) {
    if (history.times.size() != predicted_from_) predict(history.times);
    std::optional<size_t> best;
    float best_gain = 0;
    for (size_t i = 0; i < pool_.size(); ++i) {
      if (!is_open_[i]) continue;
      const auto row = static_cast<Eigen::Index>(i);
      const float spread = std::sqrt(process_.variance()[row] + 1e-6F);
      const float lead = (mean_[row] - top_score_) / spread;
      constexpr float kDensityAtZero = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
      const float gain = spread * (lead * std::erfc(-lead / std::numbers::sqrt2_v<float>) / 2 +
                                   kDensityAtZero * std::exp(-lead * lead / 2));
      if (!best || gain > best_gain) std::tie(best, best_gain) = std::pair(i, gain);
    }
    return best ? std::optional(pool_[*best]) : std::nullopt;
  }

 private:
  // Returns the opinions' scores for the pool, with a column for each opinion. They are scaled so that the
  // number of opinions does not matter.
  static Eigen::MatrixXf features_of(const std::vector<Point>& pool, const std::vector<Opinion>& opinions) {
    Eigen::MatrixXf features(std::ssize(pool), std::ssize(opinions));
    for (Eigen::Index j = 0; j < features.cols(); ++j) {
      features.col(j) =
          Eigen::VectorXf::Map(opinions[static_cast<size_t>(j)].of(pool).data(), features.rows()) /
          std::sqrt(static_cast<float>(features.cols()));
    }
    return features;
  }

  [[nodiscard]] Eigen::VectorXf prior_variance() const {
    return (features_.rowwise().squaredNorm() * kDoubtOfOpinions).array() + 1;
  }

  // Updates the posterior mean and the best score from the results that are known.
  void predict(const std::vector<double>& all_times) {
    std::vector<double> times;
    for (const size_t trial : trials_) {
      if (trial < all_times.size()) times.push_back(all_times[trial]);
    }
    const Eigen::VectorXf scores = scores_of(times);
    top_score_ = scores.maxCoeff();

    // Scores are relative to the trials so far, so the opinions' mean is centred on those trials too.
    const Eigen::VectorXf expected =
        features_.rowwise().sum() / std::sqrt(std::max(1.0F, static_cast<float>(features_.cols())));
    const Eigen::VectorXf at_trials = expected(std::vector(rows_.begin(), rows_.begin() + scores.size()));
    mean_ = expected + process_.mean((scores - at_trials).array() + at_trials.mean());
    mean_.array() -= at_trials.mean();
    predicted_from_ = all_times.size();
  }

  std::vector<Point> pool_;
  const Similarity& similarity_;
  Eigen::MatrixXf features_;
  GaussianProcess process_;
  size_t room_;                // how many more trials can be added
  std::vector<bool> is_open_;  // whether each point of the pool is still a candidate
  std::unordered_map<Point, size_t, PointHash> index_of_;
  std::vector<size_t> trials_;
  std::vector<Eigen::Index> rows_;  // the pool index of each of `trials_`
  size_t predicted_from_ = 0;       // the number of results that `mean_` was computed from
  Eigen::VectorXf mean_;
  float top_score_ = 0;
};

// Bayesian optimisation with a Gaussian process and expected improvement. Early in a small space, one model
// covers every point and grows with each trial. Otherwise the model is rebuilt every few proposals, from the
// most informative trials and a fresh pool of candidates.
class ModelGuided final : public Strategy {
 public:
  explicit ModelGuided(const StrategyContext& context)
      : space_(context.space),
        random_(context.seed),
        anywhere_(make_random({space_, ~context.seed})),
        similarity_(space_.axes()) {
    for (const Experience& experience : context.prior) opinions_.emplace_back(experience, similarity_);
  }

  std::optional<Point> propose(const History& history) override {
    if (history.times.size() < 2) return anywhere_->propose(history);
    if (model_ && !model_->follows(history)) model_.reset();
    for (; model_ && modelled_ < history.points.size(); ++modelled_) {
      if (!model_->has_room_for(history.points[modelled_])) break;
      model_->add_trial(modelled_, history.points[modelled_]);
    }
    if (!model_ || modelled_ < history.points.size()) rebuild(history);
    std::optional<Point> point = model_->most_promising(history);
    return point ? point : anywhere_->propose(history);
  }

 private:
  // Replaces the model with one over a new pool, conditioned on selected results and the trials in flight.
  void rebuild(const History& history) {
    std::vector<size_t> trials = telling_trials(history.times, kMaxModelled);
    const size_t in_flight = std::min(history.points.size() - history.times.size(), kMaxModelled);
    for (size_t trial = history.points.size() - in_flight; trial < history.points.size(); ++trial) {
      trials.push_back(trial);
    }

    const bool whole = trials.size() < kMaxModelled && space_.is_exact() && space_.count() <= kMaxListed;
    std::vector<Point> pool = whole ? all_points() : some_points(history);
    std::erase_if(pool, [&](const Point& point) { return history.proposed.contains(point); });
    std::ranges::sort(pool);
    pool.erase(std::unique(pool.begin(), pool.end()), pool.end());
    random_.shuffle(pool);  // breaks ties at random, because the first of equals is taken
    for (const size_t trial : trials) pool.push_back(history.points[trial]);

    model_.emplace(std::move(pool), similarity_, opinions_,
                   whole ? kMaxModelled : trials.size() + kProposalsOfOnePool - 1);
    for (const size_t trial : trials) model_->add_trial(trial, history.points[trial]);
    modelled_ = history.points.size();
  }

  [[nodiscard]] std::vector<Point> all_points() const {
    std::vector<Point> points;
    Space::Cursor cursor(space_);
    while (std::optional<Point> point = cursor.next()) points.push_back(std::move(*point));
    return points;
  }

  // Returns candidates from a space that is not listed whole: random points, short random walks from the best
  // trials, and the prior's favourites.
  std::vector<Point> some_points(const History& history) {
    constexpr size_t kLeaders = 16;
    constexpr size_t kLongestWalk = 3;
    std::vector<Point> points = space_.samples(random_, kRandomCandidates);
    std::vector<size_t> leaders = telling_trials(history.times, 2 * kLeaders);
    std::ranges::stable_sort(leaders, {}, [&](size_t trial) { return history.times[trial]; });
    leaders.resize(std::min(leaders.size(), kLeaders));
    for (size_t steps = 0; steps < kNearbyCandidates;) {
      Point point = history.points[leaders[random_.below(1 + random_.below(leaders.size()))]];
      for (size_t step = 0; step < kLongestWalk; ++step, ++steps) {
        points.push_back(point = space_.neighbour(point, random_).value_or(point));
      }
    }
    for (const Opinion& opinion : opinions_) {
      std::ranges::copy_if(opinion.favourites(), std::back_inserter(points),
                           [&](const Point& point) { return space_.contains(point); });
    }
    return points;
  }

  const Space& space_;
  Random random_;
  std::unique_ptr<Strategy> anywhere_;
  Similarity similarity_;
  std::vector<Opinion> opinions_;
  std::optional<Model> model_;
  size_t modelled_ = 0;  // the number of trials that the model is up to date with
};

}  // namespace

std::unique_ptr<Strategy> make_model_guided(const StrategyContext& context) {
  return std::make_unique<ModelGuided>(context);
}

}  // namespace tunefarm
