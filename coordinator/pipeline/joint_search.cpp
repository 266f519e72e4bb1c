#include "coordinator/pipeline/joint_search.h"

#include <algorithm>

#include "coordinator/run/program_key.h"

namespace tunefarm {

JointSearch::JointSearch(const PipelineContext& pipeline, std::vector<SizeTuning*> sizes,
                         const BuildBoard& builds)
    : pipeline_(pipeline), sizes_(std::move(sizes)), builds_(builds) {
  // Sizes are taken to share their programs where one configuration, the first baseline, gives the same.
  const SearchShare& first = sizes_.at(0)->run()->search();
  const Config sample = first.space()->config_at(first.opening().baseline);
  std::map<std::string, size_t> groups;

  std::vector<Sweep::Size> searched;
  for (const SizeTuning* size : sizes_) {
    const std::shared_ptr<Run> run = size->run();
    SearchShare& share = run->search();
    const size_t group = groups.try_emplace(program_key(run->setup(), sample), groups.size()).first->second;
    searched.push_back({*share.space(), share.opening(), share.take_prior(), group});
    spaces_.push_back(share.space());
    runs_.push_back(run);
  }
  sweep_.emplace(std::move(searched), pipeline.campaign.options.search);
}

template <class Condition>
bool JointSearch::is_so_of_any_run(const Condition& condition) const {
  return std::ranges::any_of(runs_, [&](const std::weak_ptr<Run>& each) {
    const std::shared_ptr<Run> run = each.lock();
    return run && condition(*run);
  });
}

template <class Action>
void JointSearch::for_each_run(const Action& action) const {
  for (const std::weak_ptr<Run>& each : runs_) {
    if (const std::shared_ptr<Run> run = each.lock()) action(*run);
  }
}

// The trials of a size that has ended with an error count as failed, so that the others can go on.
const Observation* JointSearch::result_of(TrialId trial) const {
  static const Observation lost{.status = Status::kLaunchError};
  const std::shared_ptr<Run> run = runs_[trial.size].lock();
  if (!run) return &lost;
  return run->search().first_results().result_of(run->search().original_of(trial.trial));
}

double JointSearch::compiles_for_over_ms(TrialId trial) const {
  const std::shared_ptr<Run> run = runs_[trial.size].lock();
  return run ? run->search().first_results().compiles_for_over_ms(run->search().original_of(trial.trial)) : 0;
}

bool JointSearch::advance() {
  constexpr int kMaxProposals = 64;
  size_t passes_in_a_row = 0;
  for (int proposals = 0; !is_over_;) {
    if (proposals == kMaxProposals || pipeline_.campaign.context.store.is_full()) return true;

    // A size that fails during its turn passes.
    Step step = Step::kPassed;
    if (!runs_[next_size_].expired())
      sizes_[next_size_]->with_run([&](Run&) { step = take_turn(next_size_); });
    if (step == Step::kWaits || step == Step::kThought) return step == Step::kThought;

    next_size_ = (next_size_ + 1) % sizes_.size();
    if (next_size_ == 0) share_costs();
    proposals += step == Step::kProposed ? 1 : 0;
    passes_in_a_row = step == Step::kPassed ? passes_in_a_row + 1 : 0;
    if (passes_in_a_row == sizes_.size()) set_over(true);
  }
  return false;
}

JointSearch::Step JointSearch::take_turn(size_t size) {
  using Turn = SearchShare::Turn;
  SearchShare& share = runs_[size].lock()->search();
  Turn turn = share.turn(/*is_worth_more=*/true);

  // A resumed search repeats its turns up to the last logged trial of any size, even with no time left.
  const auto replays = [](Run& run) { return run.search().turn(true) == Turn::kReplay; };
  if (turn == Turn::kOutOfTime && is_so_of_any_run(replays)) turn = Turn::kReplay;

  if (turn == Turn::kReplay) observe();
  if (turn == Turn::kOpen) {
    // A result that no trial in flight will bring is not waited for. Its size has run out of budget.
    const auto has_open_trials = [](const Run& run) { return run.dispatcher().has_open_trials(); };
    if (has_enough_waiting() || (!observe() && is_so_of_any_run(has_open_trials))) return Step::kWaits;
    turn = share.turn(sweep_->is_worth_more(size));
  }
  if (turn == Turn::kUndecided) return Step::kWaits;
  if (turn == Turn::kOutOfTime || turn == Turn::kClosed) return Step::kPassed;

  if (sweep_->think(size)) return Step::kThought;
  share.propose(*sweep_, size);
  return Step::kProposed;
}

// Returns whether enough trials wait to keep the fleet busy. Each worker needs a trial and those that it
// builds along. Each compiler needs a few programs, as some wait for the device, and each program has trials
// at several sizes. A device should also find a few trials at each size, since changing the size costs it
// time.
bool JointSearch::has_enough_waiting() const {
  constexpr size_t kProgramsOfACompiler = 3;
  constexpr size_t kTrialsOfASize = 8;
  constexpr size_t kMaxWaiting = 8192;
  const Capacity fleet = pipeline_.campaign.workers.capacity(pipeline_.device_class);
  const size_t for_sizes = sizes_.size() > 1 ? kTrialsOfASize * sizes_.size() : 0;
  const size_t wanted =
      std::max<size_t>(fleet.workers, 1) + fleet.lookahead +
      std::min(kProgramsOfACompiler * pipeline_.compilers() * sizes_.size() + for_sizes, kMaxWaiting);

  size_t waiting = 0;
  bool has_trial_to_lease = false;
  for_each_run([&](const Run& run) {
    waiting += run.queue().waiting().size();
    has_trial_to_lease = has_trial_to_lease || run.dispatcher().has_trial_to_lease();
  });
  return waiting >= wanted && has_trial_to_lease;
}

// Shows the sweep the results on which its next proposal depends. Returns false if one is missing.
bool JointSearch::observe() {
  std::optional<Sweep::Wait> wait = sweep_->observe(*this);
  while (wait && stop_waiting_for(*wait)) wait = sweep_->observe(*this);
  return !wait;
}

// Logs that the trial's compile has outlasted the sweep's patience, if it has. It is in the log so that a
// resumed search decides the same.
bool JointSearch::stop_waiting_for(const Sweep::Wait& wait) {
  const std::shared_ptr<Run> run = runs_[wait.trial.size].lock();
  if (!run || !wait.patience_ms || result_of(wait.trial) != nullptr) return false;
  const size_t trial = run->search().original_of(wait.trial.trial);
  const double compiled_ms = builds_.compiled_ms(*run, trial);
  if (compiled_ms <= std::max(*wait.patience_ms, compiles_for_over_ms(wait.trial))) return false;
  run->search().log_slow_compile(trial, compiled_ms);
  return true;
}

// Charges the sizes equal parts of the costs that they share. That is done after each round of turns, so that
// no further round begins on time that is already spent.
void JointSearch::share_costs() {
  double cost_s = 0;
  for_each_run([&](Run& run) { cost_s += run.search().take_shared_cost(); });
  for_each_run([&](Run& run) { run.search().charge(cost_s / static_cast<double>(runs_.size())); });
}

void JointSearch::set_over(bool is_over) {
  is_over_ = is_over;
  for_each_run([&](Run& run) { run.search().set_over(is_over); });
}

// The clock runs while workers compile or measure, except during set-up: until the first trial has ended, and
// during the first trial at each size. The sizes spend equal shares of that time.
void JointSearch::pace_clock() {
  const bool is_busy =
      is_so_of_any_run([&](const Run& run) { return builds_.running() > 0 || run.queue().has_leases(); });
  const bool is_set_up = is_so_of_any_run([](const Run& run) { return run.has_ended_a_trial(); }) &&
                         !is_so_of_any_run([](const Run& run) { return run.is_setting_up(); });
  const double share = 1 / static_cast<double>(runs_.size());
  share_costs();
  for_each_run([&](Run& run) { run.search().set_pace(is_busy && is_set_up ? share : 0); });

  const double now = pipeline_.campaign.context.now;
  compilers_offered_s_ += static_cast<double>(compilers_) * (now - std::exchange(paced_at_, now));
  compilers_ = is_busy ? pipeline_.compilers() : 0;
}

}  // namespace tunefarm
