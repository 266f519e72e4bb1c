#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <map>
#include <queue>
#include <set>
#include <utility>

#include "search/sweep.h"

namespace tunefarm {

// Runs a sweep over recordings in simulated time. Compilers take programs in the order of their proposal, and
// build each once for all sizes. One device measures the earliest trial whose program is built.
class VirtualFarm final : private Evidence {
 public:
  struct Setup {
    size_t compilers = 16;
    bool is_in_order = false;      // trials are measured in order, and the search sees no compile time
    std::optional<size_t> trials;  // of each size
    std::optional<double> seconds;
    bool until_converged = false;
  };
  // Gives the recorded outcome of a point at a size.
  using Outcomes = std::function<const Outcome&(size_t size, const Point&)>;
  struct Trial {
    TrialId id;
    const Outcome* outcome;
    size_t program;
    std::optional<Observation> result;
    double ended_ms = INFINITY;
  };

  // Runs the sweep to its end. All sizes must have the same axes.
  VirtualFarm(Sweep& sweep, size_t sizes, Outcomes outcomes, const Setup& setup)
      : sweep_(sweep), outcomes_(std::move(outcomes)), setup_(setup), numbers_(sizes) {
    for (size_t size = 0; size < sizes; ++size) turns_.push_back(size);
    const double deadline_ms = setup.seconds.value_or(INFINITY) * 1000;
    for (step(); !events_.empty() && (!turns_.empty() || !unmeasured_.empty() || measuring_); step()) {
      now_ms_ = std::min(*events_.begin(), deadline_ms);
      events_.erase(events_.begin());
      if (now_ms_ == deadline_ms) break;
    }
  }

  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }
  [[nodiscard]] double seconds() const { return now_ms_ / 1000; }
  [[nodiscard]] double last_proposal_s() const { return last_proposal_ms_ / 1000; }
  [[nodiscard]] size_t programs() const { return programs_.size(); }

  // Returns the share of the first `seconds` for which the compilers were busy.
  [[nodiscard]] double busy_share(double seconds) const {
    double busy_ms = 0;
    for (const Program& program : programs_)
      busy_ms += std::clamp(seconds * 1000 - program.started_ms, 0.0, program.compile_ms);
    return busy_ms / (seconds * 1000 * static_cast<double>(setup_.compilers));
  }

 private:
  static constexpr double kOverheadMs = 3;     // of a trial: 2 ms on the device, and a round trip
  static constexpr double kHeartbeatMs = 100;  // how late the search learns that a compile is slow

  struct Program {
    double compile_ms;
    double started_ms;

    [[nodiscard]] double built_ms() const { return started_ms + compile_ms; }
  };

  [[nodiscard]] const Trial& trial_of(TrialId id) const { return trials_[numbers_[id.size][id.trial]]; }

  [[nodiscard]] const Observation* result_of(TrialId id) const override {
    return trial_of(id).result ? &*trial_of(id).result : nullptr;
  }

  [[nodiscard]] double compiles_for_over_ms(TrialId id) const override {
    const Program& program = programs_[trial_of(id).program];
    return setup_.is_in_order ? 0 : std::clamp(now_ms_ - program.started_ms, 0.0, program.compile_ms);
  }

  void step() {
    if (measuring_ && device_free_ms_ <= now_ms_) finish(trials_[*std::exchange(measuring_, std::nullopt)]);
    propose_all();
    if (!measuring_) measure_next();
  }

  void finish(Trial& trial) const {
    const Outcome& outcome = *trial.outcome;
    trial.ended_ms = now_ms_;
    trial.result = {.status = outcome.status, .resources = outcome.resources};
    if (outcome.ok()) trial.result->score = trial.result->time_ms = outcome.timing->time_ms;
    if (!setup_.is_in_order) trial.result->compile_ms = programs_[trial.program].compile_ms;
  }

  void propose_all() {
    while (!turns_.empty()) {
      const size_t size = turns_.front();
      if (numbers_[size].size() == setup_.trials) {
        turns_.pop_front();
        continue;
      }
      if (const std::optional<Sweep::Wait> wait = sweep_.observe(*this)) {
        const Program& program = programs_[trial_of(wait->trial).program];
        if (wait->patience_ms && program.compile_ms > *wait->patience_ms)
          events_.insert(program.started_ms + *wait->patience_ms + kHeartbeatMs);
        return;
      }
      turns_.pop_front();
      if ((setup_.until_converged && !sweep_.is_worth_more(size)) || !sweep_.propose(size)) continue;
      admit(size, sweep_.points(size).back());
      turns_.push_back(size);
    }
  }

  void admit(size_t size, const Point& point) {
    const Outcome& outcome = outcomes_(size, point);
    const auto [program, is_new] = program_numbers_.emplace(point, programs_.size());
    if (is_new) build(outcome.compile_ms);
    last_proposal_ms_ = now_ms_;
    unmeasured_.insert(trials_.size());
    numbers_[size].push_back(trials_.size());
    trials_.push_back({{size, numbers_[size].size() - 1}, &outcome, program->second});
  }

  // Gives a program to the compiler that is free first.
  void build(double compile_ms) {
    double started_ms = now_ms_;
    if (compilers_free_ms_.size() == setup_.compilers) {
      started_ms = std::max(started_ms, compilers_free_ms_.top());
      compilers_free_ms_.pop();
    }
    programs_.push_back({compile_ms, started_ms});
    compilers_free_ms_.push(programs_.back().built_ms());
    events_.insert(programs_.back().built_ms());
  }

  void measure_next() {
    for (const size_t number : unmeasured_) {
      const Trial& trial = trials_[number];
      if (programs_[trial.program].built_ms() > now_ms_) {
        if (setup_.is_in_order) return;
        continue;
      }
      device_free_ms_ = now_ms_ + kOverheadMs;
      if (trial.outcome->ok()) {
        for (const double sample_ms : trial.outcome->timing->samples_ms) device_free_ms_ += sample_ms;
      }
      events_.insert(device_free_ms_);
      measuring_ = number;
      unmeasured_.erase(*measuring_);
      return;
    }
  }

  Sweep& sweep_;
  Outcomes outcomes_;
  Setup setup_;
  double now_ms_ = 0;
  double last_proposal_ms_ = 0;
  std::set<double> events_;   // the times at which something may change
  std::deque<size_t> turns_;  // the sizes that have not ended
  std::vector<Trial> trials_;
  std::vector<std::vector<size_t>> numbers_;  // for each size, its trials' places in `trials_`
  std::vector<Program> programs_;
  std::map<Point, size_t> program_numbers_;
  std::priority_queue<double, std::vector<double>, std::greater<>> compilers_free_ms_;
  std::set<size_t> unmeasured_;
  std::optional<size_t> measuring_;
  double device_free_ms_ = 0;
};

}  // namespace tunefarm
