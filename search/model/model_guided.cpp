#include <algorithm>
#include <cmath>

#include "search/model/candidates.h"
#include "search/model/convergence.h"
#include "search/model/price_list.h"
#include "search/model/siblings.h"

namespace tunefarm {
namespace {

// These bound the time and memory of a proposal, however long the campaign, large the space or many the
// sizes.
constexpr size_t kMaxModelled = 256;   // the maximum number of finished trials in a model
constexpr size_t kMaxListed = 20'000;  // in a space up to this size, every point is a candidate at first
constexpr size_t kMaxDrawn = 3'000;
constexpr size_t kCandidatesOfAllSizes = 160'000;
constexpr size_t kMinCandidates = 300;
constexpr size_t kMaxSupportOfSiblings = 96;

// Returns for how many trials a pool, or the siblings' opinion, is kept. Each trial changes less the more
// there are.
size_t trials_until_stale(size_t trials, size_t at_least) { return std::max(trials / 8, at_least); }

// Returns a trend that favours powers of two, which fit warps, banks and cache lines. It is strongest on the
// axes that have few of them.
Trend trend_of_round_values(const std::vector<Axis>& axes, const std::vector<Point>& pool) {
  const auto is_odd = [](const Value& value) {
    return value.is_integer() && value.integer() > 0 && !is_power_of_two(value);
  };
  Trend trend{.values = Eigen::VectorXf::Zero(std::ssize(pool)), .weight = 0.5F, .doubt = 0.1F};
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const Value::List& values = axes[axis].values;
    const float odd_share =
        static_cast<float>(std::ranges::count_if(values, is_odd)) / static_cast<float>(values.size());
    for (size_t i = 0; i < pool.size() && odd_share > 0; ++i) {
      if (is_odd(values[pool[i][axis]])) trend.values[static_cast<Eigen::Index>(i)] -= odd_share;
    }
  }
  return trend;
}

Trend trend_of_siblings(const Opinion& opinion, const std::vector<Point>& pool) {
  return {.values = Eigen::VectorXf::Map(opinion.of(pool).data(), std::ssize(pool)),
          .weight = 0.7F,
          .doubt = 0.2F};
}

// Bayesian optimisation of one size, by the expected improvement for each unit of cost. Early in a small
// space, one model covers every point and grows with each trial. Otherwise the model is rebuilt every few
// proposals, from the most informative trials and a fresh pool of candidates.
class ModelGuided final : public Strategy {
 public:
  explicit ModelGuided(const StrategyContext& context)
      : space_(context.space),
        ledger_(*context.ledger),
        size_(context.size),
        random_(context.seed ^ (uint64_t{size_} << 32)),  // sizes explore apart
        anywhere_(make_random({space_, ~context.seed})),
        similarity_(space_.axes()),
        builds_(ledger_, size_, space_.axes()) {
    for (const Experience& experience : context.prior) opinions_.emplace_back(experience, similarity_);
  }

  std::optional<Point> propose(const History& history) override {
    builds_.catch_up();
    if (history.trials.size() >= siblings_stale_at_) consult_siblings(history);
    if (!follow(history)) rebuild(history);
    if (trends_.empty()) {
      trends_.push_back(trend_of_round_values(space_.axes(), model_->pool()));
      if (siblings_) trends_.push_back(trend_of_siblings(*siblings_, model_->pool()));
    }
    model_->predict(trends_);
    std::optional<Point> point = most_promising();
    return point ? point : anywhere_->propose(history);
  }

  [[nodiscard]] bool is_worth_more(const History& history) const override {
    return !has_converged(history, space_);
  }

 private:
  void consult_siblings(const History& history) {
    siblings_stale_at_ = history.trials.size() + trials_until_stale(history.trials.size(), 2);
    const std::optional<Experience> experience = experience_of_siblings(ledger_, size_);
    if (experience || siblings_) trends_.clear();
    siblings_.reset();
    if (experience) siblings_.emplace(*experience, similarity_, kMaxSupportOfSiblings);
  }

  // Gives the model the new trials and results. Returns false if there is no model that can take them.
  bool follow(const History& history) {
    if (!model_) return false;
    for (; followed_trials_ < history.trials.size(); ++followed_trials_) {
      if (!model_->add_trial(history.trials[followed_trials_])) return false;
    }
    for (; followed_results_ < history.times.size(); ++followed_results_)
      add_result(history, followed_results_);
    return true;
  }

  // A failure that a resource's limit explains is left out, as the fastest programs often lie just within it.
  void add_result(const History& history, size_t trial) {
    const Point& point = history.points[trial];
    if (history.times[trial] == kFailedTime && builds_.is_over_limit(ledger_.program_at(size_, point)))
      return;
    model_->add_result(point, history.times[trial]);
  }

  // Replaces the model with one over a new pool, conditioned on selected results and the trials in flight.
  void rebuild(const History& history) {
    const std::vector<size_t> finished = telling_trials(history.times, kMaxModelled);
    std::vector<Point> trials;
    trials.reserve(2 * kMaxModelled);
    for (const size_t trial : finished) trials.push_back(history.points[trial]);
    const size_t in_flight = std::min(history.points.size() - history.times.size(), kMaxModelled);
    trials.insert(trials.end(), history.points.end() - static_cast<std::ptrdiff_t>(in_flight),
                  history.points.end());

    const size_t share = std::max(kCandidatesOfAllSizes / ledger_.sizes(), kMinCandidates);
    const size_t max_listed = std::min(share, trials.size() < kMaxModelled ? kMaxListed : kMaxDrawn);
    const bool is_whole = space_.is_exact() && space_.count() <= static_cast<Count>(max_listed);
    std::vector<Point> pool =
        is_whole ? all_points(space_) : some_points(history, std::min(share, kMaxDrawn));
    std::erase_if(pool, [&](const Point& point) { return history.proposed.contains(point); });
    pool.insert(pool.end(), trials.begin(), trials.end());
    std::ranges::sort(pool);
    pool.erase(std::unique(pool.begin(), pool.end()), pool.end());
    random_.shuffle(pool);  // breaks ties at random, because the first of equals is taken

    const size_t capacity = trials.size() + trials_until_stale(trials.size(), 7);
    model_.emplace(std::move(pool), similarity_, opinions_,
                   is_whole ? std::max(capacity, kMaxModelled) : capacity);
    prices_.emplace(ledger_, size_, builds_, *model_);
    trends_.clear();
    for (const Point& point : trials) model_->add_trial(point);
    for (const size_t trial : finished) add_result(history, trial);
    followed_trials_ = history.trials.size();
    followed_results_ = history.times.size();
  }

  // Returns candidates from a space that is not listed whole: drawn ones, programs of the other sizes, and
  // the favourites of the prior and of the siblings.
  std::vector<Point> some_points(const History& history, size_t count) {
    std::vector<Point> points = drawn_points(space_, history, count, random_);
    std::ranges::move(shared_points(space_, ledger_, size_, count / 3), std::back_inserter(points));
    const auto add_favourites = [&](const Opinion& opinion) {
      std::ranges::copy_if(opinion.favourites(), std::back_inserter(points),
                           [&](const Point& point) { return space_.contains(point); });
    };
    std::ranges::for_each(opinions_, add_favourites);
    if (siblings_) add_favourites(*siblings_);
    return points;
  }

  // Returns the best candidate, or nothing if none is left but unusable programs. A model that knows nothing
  // yet would choose the same corners with every seed, so it only has a few random candidates to choose from.
  std::optional<Point> most_promising() {
    constexpr size_t kBlindCandidates = 16;
    const Eigen::ArrayXf yields = prices_->yields();
    const Eigen::ArrayXf worth = model_->expected_improvement() * yields;
    const bool is_blind = model_->results() < 2 && opinions_.empty() && !siblings_;
    const size_t count = model_->pool().size();
    const size_t first = is_blind ? random_.below(count) : 0;

    std::optional<Eigen::Index> best;
    for (size_t step = 0, left = is_blind ? kBlindCandidates : count; step < count && left > 0; ++step) {
      const auto index = static_cast<Eigen::Index>(first + step - (first + step < count ? 0 : count));
      if (!model_->is_candidate(index) || yields[index] == 0) continue;
      --left;
      if (!best || worth[index] > worth[*best]) best = index;
    }
    return best ? std::optional(model_->pool()[static_cast<size_t>(*best)]) : std::nullopt;
  }

  const Space& space_;
  const Ledger& ledger_;
  size_t size_;
  Random random_;
  std::unique_ptr<Strategy> anywhere_;
  Similarity similarity_;
  BuildModel builds_;
  std::vector<Opinion> opinions_;    // of the prior
  std::optional<Opinion> siblings_;  // of the sweep's other sizes
  size_t siblings_stale_at_ = 0;     // a number of trials

  // These belong to the present pool.
  std::optional<Surrogate> model_;
  std::optional<PriceList> prices_;
  std::vector<Trend> trends_;  // cleared where they have to be made again
  size_t followed_trials_ = 0;
  size_t followed_results_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_model_guided(const StrategyContext& context) {
  return std::make_unique<ModelGuided>(context);
}

}  // namespace tunefarm
