#include "coordinator/run/trial_source.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "common/wire/convert.h"
#include "coordinator/run/warm_start.h"

namespace tunefarm {
namespace {

// The trials of a strategy. A resumed search is replayed from its first trial, with the logged results.
class SearchSource final : public TrialSource {
 public:
  SearchSource(const RunSetup& setup, const Space& space, const Opening& opening, StoreReader& store,
               Journal& journal)
      : options_(setup.search),
        space_(space),
        opening_(opening),
        results_(journal.results()),
        space_size_(space.quick_count().value_or(INFINITY)) {
    check_launches(setup.problem, setup.sizes, setup.device, space, opening.baseline);
    journal.open([this](const wire::LogEntry& entry) { note_logged_point(entry); });
    if (setup.warm && !journal.was_resumed()) {
      wire::LogEntry first;
      *first.mutable_warm_start() = choose_warm_start(store, setup.problem, setup.device, setup.sizes);
      journal.append(std::move(first));
    }
    search_.emplace(space, opening, options_,
                    read_prior(store, results_.warm_start(), space, opening.baseline, prior_summary_));
  }

  [[nodiscard]] size_t proposed() const override { return search_->points().size(); }

  [[nodiscard]] Config config_of(size_t trial) const override {
    return space_.config_at(trial < proposed() ? search_->points()[trial] : logged_points_.at(trial));
  }

  [[nodiscard]] std::optional<size_t> find(const Config& config) const override {
    const std::optional<Point> point = space_.point_of(config);
    const std::vector<Point>& points = search_->points();
    const auto found = point ? std::ranges::find(points, *point) : points.end();
    if (found == points.end()) return std::nullopt;
    return static_cast<size_t>(found - points.begin());
  }

  [[nodiscard]] bool can_propose() const override {
    return results_.prefix() >= results_needed();
  }

  bool think() override { return search_->think(); }

  bool propose() override {
    const auto logged = logged_points_.extract(proposed());
    for (; observed_ < results_needed(); ++observed_) search_->observe(observed_, results_.observed(observed_));
    return search_->propose(logged ? &logged.mapped() : nullptr);
  }

  [[nodiscard]] bool is_replaying() const override { return !logged_points_.empty(); }

  [[nodiscard]] std::optional<size_t> planned(const BudgetLimits& budget) const override {
    if (!budget.trials && (budget.seconds || budget.patience)) return std::nullopt;
    const Count trials =
        budget.trials ? std::min(space_size_, static_cast<Count>(*budget.trials)) : space_size_;
    if (trials >= 0x1p63L) return std::nullopt;
    return static_cast<size_t>(trials);
  }

  void describe(const BudgetLimits& budget, wire::Progress::Run& progress) const override {
    if (budget.seconds) progress.set_time_budget_s(*budget.seconds);
    if (find_strategy(options_.strategy).adaptive)
      progress.set_window(static_cast<uint32_t>(*options_.window));
    progress.mutable_prior()->Add(prior_summary_.begin(), prior_summary_.end());
    if (!opening_.note.empty()) progress.add_notes(opening_.note);
  }

 private:
  [[nodiscard]] size_t results_needed() const {
    const bool waits = find_strategy(options_.strategy).adaptive && proposed() >= *options_.window;
    return waits ? proposed() + 1 - *options_.window : 0;
  }

  void note_logged_point(const wire::LogEntry& entry) {
    if (!entry.has_measured()) return;
    const std::optional<Point> point = space_.point_of(config_from(entry.measured().config()));
    if (!point) throw InputError("the campaign's log holds a configuration outside its space; use --fresh");
    logged_points_[entry.measured().trial()] = *point;
  }

  const SearchOptions& options_;
  const Space& space_;
  const Opening& opening_;
  const RunLog& results_;
  Count space_size_;                       // infinite where counting would delay the first trial
  std::map<size_t, Point> logged_points_;  // that the search has yet to replay
  std::vector<wire::PriorSummary> prior_summary_;
  size_t observed_ = 0;
  std::optional<Search> search_;  // it is made once the log has been read
};

// Given configurations, in the order in which they joined the log.
class CandidateSource final : public TrialSource {
 public:
  CandidateSource(const std::vector<Profile::Candidate>& candidates, Journal& journal)
      : results_(journal.results()) {
    journal.open([](const wire::LogEntry&) {});

    std::set<std::string> known;
    for (const Profile::Candidate& candidate : results_.candidates())
      known.insert(config_key(candidate.config));
    wire::LogEntry entry;
    for (const Profile::Candidate& candidate : candidates) {
      if (known.insert(config_key(candidate.config)).second)
        *entry.mutable_candidates()->add_items() = to_wire(candidate);
    }
    if (entry.has_candidates()) journal.append(std::move(entry));
  }

  [[nodiscard]] size_t proposed() const override { return proposed_; }

  [[nodiscard]] Config config_of(size_t trial) const override {
    return results_.candidates().at(trial).config;
  }

  [[nodiscard]] std::optional<size_t> find(const Config& config) const override {
    const std::string key = config_key(config);
    for (size_t trial = 0; trial < proposed_; ++trial) {
      if (config_key(config_of(trial)) == key) return trial;
    }
    return std::nullopt;
  }

  bool propose() override {
    if (proposed_ == results_.candidates().size()) return false;
    ++proposed_;
    return true;
  }

  [[nodiscard]] std::optional<size_t> planned(const BudgetLimits& /*budget*/) const override {
    return results_.candidates().size();
  }

 private:
  const RunLog& results_;
  size_t proposed_ = 0;
};

}  // namespace

std::unique_ptr<TrialSource> open_trial_source(const RunSetup& setup, const Space& space,
                                               const Opening& opening, StoreReader& store, Journal& journal) {
  if (setup.is_search()) return std::make_unique<SearchSource>(setup, space, opening, store, journal);
  return std::make_unique<CandidateSource>(*setup.candidates, journal);
}

}  // namespace tunefarm
