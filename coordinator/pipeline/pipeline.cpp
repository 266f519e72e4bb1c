#include "coordinator/pipeline/pipeline.h"

#include <algorithm>

#include "common/hardware/identity.h"
#include "common/invariant.h"

namespace tunefarm {

Pipeline::Pipeline(const CampaignContext& campaign, const Descriptor& device)
    : campaign_(campaign), shared_{campaign, device, device.device_class()} {
  sizes_.reserve(campaign.problem.sizes.size());
  for (size_t index = 0; index < campaign.problem.sizes.size(); ++index) sizes_.emplace_back(shared_, index);
}

bool Pipeline::has_finished() const {
  return phase_ == Phase::kFinished || phase_ == Phase::kCrossDevice || phase_ == Phase::kEnded;
}

bool Pipeline::are_all_idle() const { return std::ranges::all_of(sizes_, &SizeTuning::is_idle); }

// Whether the size has its result or its error, as far as is known.
bool Pipeline::is_decided(const SizeTuning& size) const {
  if (has_finished() || size.findings().error) return true;
  return phase_ != Phase::kNew && size.is_idle() && !size.findings().needs_review;
}

bool Pipeline::has_open_size() const {
  return !std::ranges::all_of(sizes_, [&](const SizeTuning& size) { return is_decided(size); });
}

size_t Pipeline::failed_sizes() const {
  return static_cast<size_t>(std::ranges::count_if(
      sizes_, [](const SizeTuning& size) { return size.findings().error.has_value(); }));
}

bool Pipeline::has_work() const { return std::ranges::any_of(sizes_, &SizeTuning::has_work); }

size_t Pipeline::leases() const {
  size_t held = 0;
  for (const SizeTuning& size : sizes_) held += size.leases();
  return held;
}

std::vector<wire::Progress::Run> Pipeline::progress() const {
  std::vector<wire::Progress::Run> all;
  for (const SizeTuning& size : sizes_) {
    wire::Progress::Run& shown = all.emplace_back(size.progress());
    if (search_ && search_->window() && size.is_running(RunKind::kSearch))
      shown.set_window(static_cast<uint32_t>(*search_->window()));
    shown.set_finished(is_decided(size));
    shown.set_cross_device(is_decided(size) && !size.findings().error && !has_ended());
  }
  return all;
}

void Pipeline::update_budgets() {
  for (SizeTuning& size : sizes_) size.update_budgets();
}

void Pipeline::start_over() {
  phase_ = Phase::kNew;
  const auto searches = [](const SizeTuning& size) { return size.is_running(RunKind::kSearch); };
  if (search_ && std::ranges::all_of(sizes_, searches)) {
    search_->reopen();
  } else if (search_) {
    end_search();
  }
  for (SizeTuning& size : sizes_) size.start_over();
  update_budgets();
}

// Makes the first run that is due. Returns its size, or null if there is none.
SizeTuning* Pipeline::start_a_run() {
  if (phase_ == Phase::kNew) begin_searches();
  const auto due = std::ranges::find_if(sizes_, &SizeTuning::has_run_due);
  if (due == sizes_.end()) return nullptr;
  due->start_run();
  return &*due;
}

bool Pipeline::advance(bool others_have_finished) {
  if (has_finished() && campaign_.workers.is_settled() && campaign_.workers.count(device_class()) == 0)
    skip_cross_device();

  builds_.collect();
  begin_joint_search();
  bool has_more = advance_search();
  for (SizeTuning& size : sizes_) has_more = size.advance() || has_more;
  has_more = begin_joint_search() || has_more;
  if (SizeTuning* started = start_a_run()) {
    started->advance();
    has_more = true;
  } else {
    has_more = enter_next_phase(others_have_finished) || has_more;
  }
  return builds_.plan() || has_more;
}

// The joint search begins once every recheck has said whether its size needs one, so that which sizes it has
// does not depend on the workers. Returns whether it has begun now.
bool Pipeline::begin_joint_search() {
  if (search_ || phase_ != Phase::kSearching) return false;
  std::vector<SizeTuning*> searching;
  for (SizeTuning& size : sizes_) {
    if (size.has_run_due() || size.is_running(RunKind::kRecheck)) return false;
    if (size.is_running(RunKind::kSearch)) searching.push_back(&size);
  }
  if (!searching.empty()) search_.emplace(shared_, std::move(searching), builds_);
  return search_.has_value();
}

// Returns true if more can be done at once.
bool Pipeline::advance_search() {
  if (!search_) return false;
  const bool has_more = search_->advance();
  search_->pace_clock();
  return has_more;
}

// Drops the joint search, and any run that it has left unfinished.
void Pipeline::end_search() {
  if (search_) compilers_offered_s_ += search_->compilers_offered_s();
  search_.reset();
  for (SizeTuning& size : sizes_) {
    if (size.is_running(RunKind::kSearch)) size.cancel_run();
  }
}

void Pipeline::change_phase(Phase from, Phase to) {
  ensure(phase_ == from, "a pipeline's phases follow in their order");
  // Searches that were going on when the pipeline started over are still running in the first phase.
  ensure(from == Phase::kNew || are_all_idle(), "a pipeline's phase ends once every size is idle");
  phase_ = to;
}

// Enters the next phase if the current one is over. Returns whether it did.
bool Pipeline::enter_next_phase(bool others_have_finished) {
  if (!are_all_idle()) return false;
  if (phase_ == Phase::kSearching) {
    begin_reviews();
  } else if (phase_ == Phase::kReviewing) {
    end_reviews();
  } else if (phase_ == Phase::kFinished && others_have_finished) {
    begin_cross_device();
  } else if (phase_ == Phase::kCrossDevice) {
    change_phase(Phase::kCrossDevice, Phase::kEnded);
  } else {
    return false;
  }
  return true;
}

void Pipeline::begin_searches() {
  change_phase(Phase::kNew, Phase::kSearching);
  const bool rechecks = campaign_.options.recheck;
  StoreReader& store = campaign_.context.store;
  const std::vector<Profile> profiles =
      rechecks ? store.profiles_of(campaign_.problem.name) : std::vector<Profile>();
  const std::vector<Pin> pins = rechecks ? store.pins_of(campaign_.problem.name) : std::vector<Pin>();

  for (SizeTuning& size : sizes_) {
    if (!size.is_idle() || size.findings().error) continue;
    if (rechecks) {
      size.schedule_recheck(profiles, pins);
    } else {
      size.schedule_search();
    }
  }
}

// Returns the configurations to measure at every size for the portfolio. They include the variants of the
// stored portfolio that it may replace, so that those too must be beaten side by side.
CandidateList Pipeline::portfolio_pool() const {
  const std::vector<double>& calls = campaign_.options.portfolio->calls;
  Portfolio ours{.source_hash = source_hash_of(campaign_.problem, shared_.device), .device = shared_.device};
  std::vector<CandidateList> leaders;
  std::vector<double> weights;
  for (size_t index = 0; index < sizes_.size(); ++index) {
    const SizeFindings& findings = sizes_[index].findings();
    weights.push_back(calls.empty() ? 1 : calls[index] * findings.best_ms.value_or(0));
    leaders.push_back(findings.leaders);
    ours.sizes.push_back({sizes_[index].sizes()});
  }

  CandidateList pool = pool_of(leaders, weights);
  for (Portfolio& earlier : campaign_.context.store.portfolios_of(campaign_.problem.name)) {
    if (!may_be_same_model(earlier.device, shared_.device)) continue;
    earlier.source_hash = ours.source_hash;
    earlier.device = shared_.device;
    if (earlier.id() != ours.id()) continue;
    for (const Config& variant : earlier.variants) {
      if (!is_among(pool, variant)) pool.push_back({variant, 0});
    }
    break;
  }
  return pool;
}

void Pipeline::begin_reviews() {
  change_phase(Phase::kSearching, Phase::kReviewing);
  end_search();
  const CampaignOptions& options = campaign_.options;
  shared_.cross_table.reset();
  if (shared_.makes_portfolio()) shared_.cross_table.emplace(portfolio_pool(), options.portfolio->calls);

  // A fresh campaign checks again what only other campaigns have found wrong.
  std::map<Sizes, std::vector<Config>> suspects;
  if (options.fresh && !options.recheck && campaign_.problem.verified && !shared_.device.is_replay())
    suspects =
        wrong_by_other_campaigns(campaign_.id, campaign_.problem, shared_.device, campaign_.context.store);
  for (SizeTuning& size : sizes_) {
    if (!size.findings().error) size.schedule_review(suspects[size.sizes()]);
  }
}

// Starts over if a configuration that raced is known to be wrong. Otherwise it stores the portfolio and
// finishes.
void Pipeline::end_reviews() {
  std::vector<Config> racers;
  for (const SizeTuning& size : sizes_) {
    if (!size.findings().error) std::ranges::copy(size.findings().racers, std::back_inserter(racers));
  }
  // Starting over takes a newly excluded configuration each time, so it cannot go on for ever.
  const size_t known = shared_.excluded.size();
  shared_.excluded.merge(
      apply_wrong_results(campaign_.id, campaign_.problem, shared_.device, racers, campaign_.context));
  if (shared_.excluded.size() > known) return start_over();

  shared_.excluded.clear();
  const auto has_suspect_default = [](const SizeTuning& size) { return size.findings().is_default_suspect; };
  if (shared_.cross_table && std::ranges::none_of(sizes_, has_suspect_default)) {
    const size_t max_variants = campaign_.options.portfolio.value().max_variants;
    sizes_[0].add_note(shared_.cross_table->publish(max_variants, campaign_.context));
  }
  shared_.cross_table.reset();
  change_phase(Phase::kReviewing, Phase::kFinished);
}

void Pipeline::begin_cross_device() {
  change_phase(Phase::kFinished, Phase::kCrossDevice);
  const std::vector<Profile> profiles = campaign_.context.store.profiles_of(campaign_.problem.name);
  for (SizeTuning& size : sizes_) {
    if (!size.findings().error) size.schedule_cross_device(profiles);
  }
}

// The cross-device runs are not worth waiting for on a class that has no workers left.
void Pipeline::skip_cross_device() {
  ensure(has_finished(), "only cross-device runs are skipped");
  for (SizeTuning& size : sizes_) size.cancel_run();
  phase_ = Phase::kEnded;
}

// A worker stays at a size while that has work for it, since changing the size costs its runner time.
std::optional<RunJob> Pipeline::take_job(const WorkerTraits& worker) {
  const auto last = last_sizes_.find(worker.name);
  const size_t first = last != last_sizes_.end() ? last->second : 0;
  for (size_t offset = 0; offset < sizes_.size(); ++offset) {
    const size_t index = (first + offset) % sizes_.size();
    const std::shared_ptr<Run> run = sizes_[index].run();
    std::optional<RunJob> taken =
        sizes_[index].take_job(worker, [&](size_t trial) { return builds_.is_ready(*run, trial, worker); });
    if (!taken) continue;

    last_sizes_[worker.name] = index;
    if (taken->job.kind == JobKind::kTrial) builds_.note_lease(*run, taken->job.trials[0], worker);
    if (search_) search_->pace_clock();
    return taken;
  }
  return std::nullopt;
}

std::shared_ptr<Build> Pipeline::take_build(const WorkerTraits& worker, bool is_idle) {
  std::shared_ptr<Build> build = builds_.take_build(worker, is_idle);
  if (build && search_) search_->pace_clock();
  return build;
}

void Pipeline::add_effort_to(wire::Effort& effort) const {
  const double offered_s = compilers_offered_s_ + (search_ ? search_->compilers_offered_s() : 0);
  effort.set_compilers_busy_s(effort.compilers_busy_s() + builds_.busy_s());
  effort.set_compilers_offered_s(effort.compilers_offered_s() + offered_s);
}

void Pipeline::complete(const Run& run, const Job& job, const JobResult& result, const std::string& worker) {
  const auto size = std::ranges::find_if(sizes_, [&](const SizeTuning& each) { return each.owns(run); });
  ensure(size != sizes_.end(), "a result is given to the pipeline of its run");
  size->complete(job, result, worker);
}

void Pipeline::distrust(const std::string& worker, const std::string& reason) {
  for (SizeTuning& size : sizes_) size.distrust(worker, reason);
}

}  // namespace tunefarm
