#include "worker/runner/measure/race.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/statistics.h"
#include "common/wire/convert.h"
#include "worker/runner/measure/like_clocks.h"
#include "worker/runner/measure/policy.h"
#include "worker/runner/measure/task_fields.h"

namespace tunefarm {
namespace {

constexpr MeasuringPolicy::Race kRacePolicy = kMeasuringPolicy.race;

// Orders configurations lexicographically by their values, so that ties break the same way every time.
bool comes_first(const wire::Settings& one, const wire::Settings& other) {
  const auto key = [](const wire::Setting& item) {
    return std::tuple<bool, int64_t, double, const std::string&>(item.boolean(), item.integer(), item.real(),
                                                                 item.text());
  };
  return std::ranges::lexicographical_compare(one.items(), other.items(), {}, key, key);
}

// Returns a racer's lag behind the leader: the trimmed mean of its lags in each round. If that is far above
// their median, interference probably hit one of its first few samples, so the median (at least 0) is used.
double lag_in(std::vector<double> lags) {
  const double usual = trimmed_mean_of(lags);
  std::ranges::sort(lags);
  const double at_best = std::max(lags[(lags.size() - 1) / 2], 0.0);
  return usual - at_best > kRacePolicy.disturbed_lag ? at_best : usual;
}

// Statistical racing over the logarithms of scores, so a lag is a relative difference.
class Race {
 public:
  Race(const wire::Task& task, const TimingSource& source)
      : task_(task),
        source_(source),
        racers_(static_cast<size_t>(task.configs_size())),
        alive_(racers_.size()) {
    std::iota(alive_.begin(), alive_.end(), size_t{0});
  }

  // Runs rounds until the race is decided. A final race then times its close racers afresh, and reports ties.
  wire::Answer run() {
    began_at_ = source_.steadiness.useful_seconds();
    while (!is_decided()) {
      const size_t min_rounds = rounds_ == 0 ? kRacePolicy.first_rounds : 1;
      run_rounds(alive_, std::max(min_rounds, kRacePolicy.samples_between_readings / alive_.size()));
      drop_the_beaten();
    }

    std::vector<size_t> order = alive_;
    order.insert(order.end(), beaten_.rbegin(), beaten_.rend());
    wire::Answer answer;
    if (!is_qualifier()) {
      const size_t winner = time_afresh_and_confirm(order, chosen_among_ties());
      std::ranges::stable_sort(order, {},
                               [&](size_t i) { return std::pair(i != winner, timing_of(i).score()); });
      for (const size_t tie : alive_) {
        if (tie != winner && !is_clearly_faster(winner, tie)) answer.add_ties(static_cast<uint32_t>(tie));
      }
    }

    answer.mutable_order()->Add(order.begin(), order.end());
    for (size_t i = 0; i < racers_.size(); ++i)
      *answer.add_outcomes() = to_wire(Outcome{.timing = timing_of(i)});
    answer.set_never_settled(source_.steadiness.has_never_settled());
    return answer;
  }

 private:
  struct Racer {
    RaceSamples taken;
    RaceSamples samples;         // the same, at like clocks
    std::vector<double> scores;  // the logarithm of each sample's score
    double lag = 0;              // behind the leader, when it was last judged
  };

  [[nodiscard]] bool is_qualifier() const { return is_qualifying_round(task_); }
  // Returns the smallest lead that eliminates a racer. A metric may be exact, and then any lead counts.
  [[nodiscard]] double min_lead() const {
    return source_.has_exact_scores ? std::min(resolution_, kRacePolicy.negligible_lag)
                                    : kRacePolicy.negligible_lag;
  }
  [[nodiscard]] double seconds() const { return source_.steadiness.useful_seconds() - began_at_; }

  // Returns for how long a stage may go on to get the rounds that its statistics need.
  [[nodiscard]] double overrun_s() const {
    return std::max(task_.contest_s(), std::clamp(kRacePolicy.overtime_factor * task_.contest_s(),
                                                  kRacePolicy.min_overrun_s, kRacePolicy.max_overrun_s));
  }

  // Returns whether the race can stop: few enough racers are left, what separates them is too small to
  // matter, or the samples or the time are spent.
  [[nodiscard]] bool is_decided() const {
    if (rounds_ == 0) return alive_.size() == 1 && !is_qualifier();
    if (is_qualifier()) return alive_.size() <= task_.places() || seconds() > task_.contest_s();
    if (alive_.size() == 1) return true;
    if (rounds_ < kRacePolicy.min_rounds) return seconds() > overrun_s();
    // A tie that may hide a real difference is worth more patience.
    const size_t patience = resolution_ > kRacePolicy.wide_tie ? kRacePolicy.overtime_factor : 1;
    return resolution_ < kRacePolicy.negligible_lag || samples_ >= patience * kRacePolicy.max_samples ||
           seconds() > static_cast<double>(patience) * task_.contest_s();
  }

  [[nodiscard]] Timing timing_of(size_t config) const { return median_timing(racers_[config].samples); }

  // Renews the samples and scores of these racers from all that they have taken.
  void put_at_like_clocks(const std::vector<size_t>& configs) {
    std::vector<RaceSamples> all;
    all.reserve(configs.size());
    for (const size_t config : configs) all.push_back(racers_[config].taken);
    all = at_like_clocks(std::move(all));
    for (size_t place = 0; place < configs.size(); ++place) {
      Racer& racer = racers_[configs[place]];
      racer.samples = std::move(all[place]);
      racer.scores.clear();
      for (const Timing& sample : racer.samples) racer.scores.push_back(std::log(sample.score()));
    }
  }

  // Gives each configuration one sample a round. Each round starts with a different one, so that drift
  // affects all alike. The samples are taken in stretches between canary readings, and a disturbed stretch is
  // repeated.
  void run_rounds(const std::vector<size_t>& configs, size_t rounds) {
    std::vector<size_t> schedule;
    for (; rounds > 0; --rounds, ++rounds_) {
      for (size_t place = 0; place < configs.size(); ++place)
        schedule.push_back(configs[(rounds_ + place) % configs.size()]);
    }
    samples_ += schedule.size();

    const size_t stretches = std::max<size_t>(1, schedule.size() / kRacePolicy.samples_between_readings);
    for (size_t stretch = 0; stretch < stretches; ++stretch) {
      const size_t first = schedule.size() * stretch / stretches;
      std::vector<Timing> samples(schedule.size() * (stretch + 1) / stretches - first);
      source_.steadiness.in_quiet([&] {
        for (size_t i = 0; i < samples.size(); ++i) samples[i] = source_.sample_racer(schedule[first + i]);
      });
      for (size_t i = 0; i < samples.size(); ++i) racers_[schedule[first + i]].taken.push_back(samples[i]);
    }
    put_at_like_clocks(configs);
  }

  // Eliminates the racers that are significantly behind. It uses paired differences from the leader within
  // each round, with one pooled estimate of the noise.
  void drop_the_beaten() {
    const std::vector<double>& leader =
        racers_[std::ranges::min(alive_, {}, [&](size_t i) { return trimmed_mean_of(racers_[i].scores); })]
            .scores;

    // Compute each racer's lag. The changes of lag from round to round show the noise.
    std::vector<double> steps;
    for (const size_t config : alive_) {
      Racer& racer = racers_[config];
      std::vector<double> lags(rounds_);
      std::ranges::transform(racer.scores, leader, lags.begin(), std::minus());
      racer.lag = lag_in(lags);
      for (size_t round = 1; round < rounds_ && &racer.scores != &leader; ++round)
        steps.push_back(lags[round] - lags[round - 1]);
    }
    if (steps.empty()) return;

    std::ranges::stable_sort(alive_, {}, [&](size_t i) { return racers_[i].lag; });
    const double for_few_steps = 1 + kRacePolicy.small_sample_widening / static_cast<double>(steps.size());
    resolution_ = kRacePolicy.standard_errors * for_few_steps * deviation_of_steps(steps) /
                  std::sqrt(static_cast<double>(rounds_));

    // Drop racers from the back, until the rest are within the resolution of the leader and few enough.
    const size_t min_survivors = is_qualifier() ? task_.places() : 1;
    const size_t max_survivors = is_qualifier() ? kRacePolicy.racers_times_rounds / rounds_ : alive_.size();
    const double max_lag = racers_[alive_[0]].lag + std::max(resolution_, min_lead());
    while (alive_.size() > min_survivors &&
           (alive_.size() > max_survivors || racers_[alive_.back()].lag > max_lag)) {
      beaten_.push_back(alive_.back());
      alive_.pop_back();
    }
  }

  // Returns the winner among the survivors. Configuration 0 wins if it survived and the task says that it
  // holds its place. Otherwise it is the first, by comes_first(), of those within min_lead() of the leader.
  [[nodiscard]] size_t chosen_among_ties() const {
    if (task_.first_holds() && std::ranges::count(alive_, 0) > 0) return 0;
    size_t winner = alive_[0];
    for (const size_t tie : alive_) {
      if (racers_[tie].lag - racers_[alive_[0]].lag <= min_lead() &&
          comes_first(task_.configs(static_cast<int>(tie)), task_.configs(static_cast<int>(winner))))
        winner = tie;
    }
    return winner;
  }

  // Returns whether `config` is faster than `other` by their latest samples. There must be enough samples,
  // the confidence intervals must not overlap, and the gap must matter. It is false if the objective is a
  // cost.
  [[nodiscard]] bool is_clearly_faster(size_t config, size_t other) const {
    const Timing one = timing_of(config);
    const Timing two = timing_of(other);
    return !one.cost &&
           std::min(one.samples_ms.size(), two.samples_ms.size()) >= kRacePolicy.samples_of_an_interval &&
           one.high_ms < two.low_ms && std::log(two.time_ms / one.time_ms) > kRacePolicy.negligible_lag;
  }

  // Times the close racers again, and returns the winner, which changes if the new times contradict the race.
  // The samples that won were lucky (the winner's curse), so only new ones are reported.
  size_t time_afresh_and_confirm(const std::vector<size_t>& all, size_t winner) {
    std::vector<size_t> close = all;
    std::erase_if(close, [&](size_t i) {
      return racers_[i].lag > kRacePolicy.far_behind_lag && std::ranges::count(alive_, i) == 0;
    });
    // Those that are far behind keep their samples, unless the device has changed its pace since.
    const std::optional<double> raced_score =
        close.size() < all.size() ? std::optional(timing_of(winner).score()) : std::nullopt;
    time_afresh(close);
    if (raced_score &&
        std::abs(std::log(timing_of(winner).score() / *raced_score)) > std::log(kDisturbedFactor)) {
      close = all;
      time_afresh(close);
    }

    const size_t fastest = std::ranges::min(close, {}, [&](size_t i) { return timing_of(i).score(); });
    return is_clearly_faster(fastest, winner) ? fastest : winner;
  }

  // Discards the samples of these configurations, and takes new ones.
  void time_afresh(const std::vector<size_t>& configs) {
    for (const size_t config : configs) racers_[config] = {};
    source_.steadiness.begin_anew();
    began_at_ = source_.steadiness.useful_seconds();
    for (rounds_ = 0; rounds_ < kRacePolicy.max_fresh_rounds;) {
      run_rounds(configs, kRacePolicy.fresh_rounds_at_a_time);
      if (seconds() > (rounds_ < kRacePolicy.samples_of_an_interval ? overrun_s() : task_.contest_s())) break;
    }
  }

  const wire::Task& task_;
  const TimingSource& source_;
  std::vector<Racer> racers_;
  std::vector<size_t> alive_;   // the leader first
  std::vector<size_t> beaten_;  // the worst first
  size_t rounds_ = 0;
  size_t samples_ = 0;
  double resolution_ = INFINITY;  // the smallest lag that is statistically significant
  double began_at_ = 0;
};

}  // namespace

wire::Answer run_race(const wire::Task& task, const TimingSource& source) { return Race(task, source).run(); }

}  // namespace tunefarm
