#include "coordinator/campaign.h"

#include <algorithm>
#include <set>

#include "common/wire/convert.h"
#include "coordinator/request.h"
#include "search/dispatch/portfolio.h"

namespace tunefarm {
namespace {

std::optional<PortfolioOptions> portfolio_options_in(const wire::Dispatch& dispatch) {
  if (dispatch.is_off()) return std::nullopt;
  return PortfolioOptions{
      .max_variants = dispatch.max_variants() > 0 ? dispatch.max_variants() : kUsualVariants,
      .calls = {dispatch.calls().begin(), dispatch.calls().end()}};
}

CampaignOptions options_in(const wire::Campaign& record) {
  const wire::SearchSpec& search = record.search();
  const std::optional<size_t> window =
      search.window() > 0 ? std::optional<size_t>(search.window()) : std::nullopt;
  return {.search = {search.strategy(), search.seed(), window},
          .fresh = record.fresh(),
          .warm_start = search.warm_start(),
          .recheck = search.recheck(),
          .portfolio = portfolio_options_in(record.dispatch())};
}

wire::Progress::State shown_as(Campaign::State state) {
  if (state == Campaign::State::kFailed) return wire::Progress::BAD_INPUT;
  if (state == Campaign::State::kFinished) return wire::Progress::FINISHED;
  return state == Campaign::State::kPaused ? wire::Progress::PAUSED : wire::Progress::RUNNING;
}

}  // namespace

BudgetLimits from_wire(const wire::Budget& budget) {
  BudgetLimits limits{.until_converged = budget.until_converged(),
                      .time_limits = {budget.compile_limit_s(), budget.launch_limit_s()}};
  if (budget.has_trials()) limits.trials = budget.trials();
  if (budget.has_seconds()) limits.seconds = budget.seconds();
  if (budget.has_patience()) limits.patience = budget.patience();
  return limits;
}

Campaign::Campaign(std::string id, wire::Campaign record, std::shared_ptr<const Problem> problem,
                   Context& context, const Fleet& fleet)
    : id_(std::move(id)),
      record_(std::move(record)),
      options_(options_in(record_)),
      problem_(std::move(problem)),
      context_(context),
      fleet_(fleet) {
  const wire::SearchSpec search = record_.search();
  record_.mutable_search()->clear_devices();
  for (const wire::Device& device : search.devices()) add_class(from_wire(device));
}

void Campaign::add_class(const Descriptor& device) {
  const std::string device_class = device.device_class();
  if (pipelines_.contains(device_class) || (pipelines_.size() + 1) * problem_->sizes.size() > kMaxRuns)
    return;
  pipelines_in_order_.push_back(&pipelines_.try_emplace(device_class, campaign_, device).first->second);
  *record_.mutable_search()->add_devices() = to_wire(device);
  is_preparing_ = true;
}

// A campaign that found no device class connected takes all that join within a few seconds of the first, as
// workers usually start together.
bool Campaign::is_gathering() const { return pipelines_.empty() || context_.now < gathers_until_; }

// Adds the device classes that match the order's selection and have an able worker of the fleet's own.
void Campaign::take_from_fleet() {
  fleet_version_ = fleet_.version();
  if (!record_.order().has_selection()) return;
  const size_t before = pipelines_.size();
  for (const auto& [name, found] : fleet_.classes()) {
    if (fleet_.able(name, std::nullopt) > 0 &&
        is_selected(record_.order().selection(), *problem_, found.device, found.replayable)) {
      add_class(found.device);
    }
  }
  if (pipelines_.size() != before) save();
}

void Campaign::place_order(const wire::Order& order, const wire::Budget& budget) {
  constexpr int kMaxBudgets = 16;
  wire::Order& ours = *record_.mutable_order();
  if (order.follow()) ours.set_follow(true);
  if (order.has_priority()) ours.set_priority(order.priority());
  if (ours.budgets_size() == kMaxBudgets) ours.mutable_budgets()->DeleteSubrange(0, 1);
  *ours.add_budgets() = budget;
  record_.set_asked_us(static_cast<int64_t>(context_.now * 1e6));
  take_from_fleet();
  save();
  reopen();
}

void Campaign::set_dispatch(const wire::Dispatch& dispatch) {
  *record_.mutable_dispatch() = dispatch;
  options_.portfolio = portfolio_options_in(dispatch);
}

void Campaign::set_paused(bool paused) {
  record_.mutable_order()->set_paused(paused);
  save();
}

void Campaign::add_watcher(const std::string& peer, Watcher watcher) {
  record_.set_asked_us(static_cast<int64_t>(context_.now * 1e6));
  save();
  watchers_[peer] = std::move(watcher);
  reopen();
}

void Campaign::remove_watcher(const std::string& peer) {
  watchers_.erase(peer);
  if (watchers_.empty()) return;
  for (Pipeline* pipeline : pipelines_in_order_) pipeline->update_budgets();
}

void Campaign::reopen() {
  for (Pipeline* pipeline : pipelines_in_order_) pipeline->start_over();
  is_preparing_ = true;
}

// Returns the order's and the watchers' budgets for one run. The sizes of a device class spend equal shares
// of the time.
std::vector<BudgetLimits> Campaign::budgets_of_a_run() const {
  std::vector<BudgetLimits> budgets;
  for (const wire::Budget& budget : record_.order().budgets()) budgets.push_back(from_wire(budget));
  for (const auto& entry : watchers_) budgets.push_back(entry.second.budget);
  for (BudgetLimits& budget : budgets) {
    if (budget.seconds) *budget.seconds /= static_cast<double>(problem_->sizes.size());
  }
  return budgets;
}

bool Campaign::advance() {
  constexpr double kGatherSeconds = 3;
  if ((record_.order().follow() || is_gathering()) && fleet_version_ != fleet_.version()) {
    if (pipelines_.empty()) gathers_until_ = context_.now + kGatherSeconds;
    take_from_fleet();
  }

  // No run begins until all are made, so that none is warm-started from another by chance of timing.
  is_preparing_ = is_preparing_ && std::ranges::any_of(pipelines_in_order_, &Pipeline::prepare_a_run);
  if (is_preparing_) return true;

  // A device class without workers does not hold up the other classes' cross-device runs.
  const bool others_have_finished = std::ranges::all_of(pipelines_in_order_, [&](const Pipeline* pipeline) {
    return pipeline->has_finished() || (is_settled() && count(pipeline->device_class()) == 0);
  });
  is_catching_up_ = false;
  for (Pipeline* pipeline : pipelines_in_order_)
    is_catching_up_ = pipeline->advance(others_have_finished) || is_catching_up_;
  return is_catching_up_;
}

// Whether a team's workers may serve this campaign. The fleet's own workers, with no team, always may.
bool Campaign::admits(const Team& team) const {
  return !team ||
         std::ranges::any_of(watchers_, [&](const auto& entry) { return entry.second.team == team; });
}

std::set<Team> Campaign::teams() const {
  std::set<Team> admitted{Team()};
  for (const auto& entry : watchers_) admitted.insert(entry.second.team);
  return admitted;
}

Capacity Campaign::capacity(const std::string& device_class) const {
  Capacity sum;
  for (const Team& team : teams()) {
    const Capacity& able = fleet_.pool(device_class, team).able;
    sum = {sum.workers + able.workers, sum.lookahead + able.lookahead, sum.compilers + able.compilers};
  }
  return sum;
}

bool Campaign::has_machine(const std::string& device_class, const std::string& machine) const {
  return std::ranges::any_of(teams(), [&](const Team& team) {
    return fleet_.pool(device_class, team).able_by_machine.contains(machine);
  });
}

bool Campaign::has_other_host_device(const std::string& device_class,
                                     const std::set<std::string>& host_devices) const {
  return std::ranges::any_of(teams(), [&](const Team& team) {
    return std::ranges::any_of(fleet_.pool(device_class, team).able_by_host_device,
                               [&](const auto& entry) { return !host_devices.contains(entry.first); });
  });
}

bool Campaign::has(const std::string& worker) const {
  const Fleet::Worker* found = fleet_.named(worker);
  return found != nullptr && found->is_able() && admits(found->team);
}

bool Campaign::has_work(const std::string& device_class, const Team& team) const {
  const auto pipeline = pipelines_.find(device_class);
  return pipeline != pipelines_.end() && !is_preparing_ && !record_.order().paused() && admits(team) &&
         pipeline->second.has_work();
}

std::optional<Assignment> Campaign::take_job(const Fleet::Worker& worker) {
  std::optional<RunJob> taken = pipelines_.at(worker.device_class).take_job(worker);
  if (!taken) return std::nullopt;
  return Assignment{std::move(taken->job), problem_, id_, taken->run, this};
}

std::optional<BuildOrder> Campaign::take_build(const Fleet::Worker& worker, bool is_idle) {
  const std::shared_ptr<Build> build = pipelines_.at(worker.device_class).take_build(worker, is_idle);
  return build ? std::optional(BuildOrder{build, problem_}) : std::nullopt;
}

void Campaign::complete(const Assignment& assignment, const JobResult& result, const Fleet::Worker& worker) {
  pipelines_.at(worker.device_class).complete(*assignment.run.lock(), assignment.job, result, worker.name);
}

void Campaign::add_effort(const Job& job, const wire::Effort& effort) {
  wire::Effort& sum = job.kind == JobKind::kTrial ? searching_ : finals_;
  sum.set_compiling_s(sum.compiling_s() + effort.compiling_s());
  sum.set_reference_s(sum.reference_s() + effort.reference_s());
  sum.set_preparing_s(sum.preparing_s() + effort.preparing_s());
  sum.set_launching_s(sum.launching_s() + effort.launching_s());
  sum.set_waiting_s(sum.waiting_s() + effort.waiting_s());
  sum.set_samples(sum.samples() + effort.samples());
}

void Campaign::distrust(const Fleet::Worker& worker, const std::string& reason) {
  if (const auto pipeline = pipelines_.find(worker.device_class); pipeline != pipelines_.end())
    pipeline->second.distrust(worker.name, reason);
}

Campaign::State Campaign::state() const {
  const size_t runs = pipelines_.size() * problem_->sizes.size();
  size_t failed_sizes = 0;
  for (const Pipeline* pipeline : pipelines_in_order_) failed_sizes += pipeline->failed_sizes();
  if (failed_sizes > 0 && (!record_.has_order() || (failed_sizes == runs && !is_gathering())))
    return State::kFailed;
  if (std::ranges::all_of(pipelines_in_order_, &Pipeline::has_ended) && !is_gathering() &&
      !record_.order().follow())
    return State::kFinished;
  return record_.order().paused() ? State::kPaused : State::kRunning;
}

std::vector<std::string> Campaign::stalled_classes() const {
  std::vector<std::string> stalled;
  for (const Pipeline* pipeline : pipelines_in_order_) {
    if (pipeline->has_open_size() && count(pipeline->device_class()) == 0)
      stalled.push_back(pipeline->device_class());
  }
  return stalled;
}

wire::Progress Campaign::progress() const {
  wire::Progress progress;
  progress.set_campaign(id_);
  progress.set_name(record_.name());
  progress.set_state(shown_as(state()));
  progress.set_gathering(is_gathering());
  *progress.mutable_searching() = searching_;
  *progress.mutable_finals() = finals_;
  progress.set_preparing(is_preparing_ || is_catching_up_);
  if (record_.has_order()) *progress.mutable_order() = record_.order();
  for (const Pipeline* pipeline : pipelines_in_order_) {
    pipeline->add_effort_to(*progress.mutable_searching());
    const auto workers = static_cast<uint32_t>(count(pipeline->device_class()));
    for (wire::Progress::Run& each : pipeline->progress()) {
      wire::Progress::Run& run = *progress.add_runs() = std::move(each);
      run.set_workers(workers);
      if (progress.state() == wire::Progress::BAD_INPUT && progress.error().empty())
        progress.set_error(run.error());
    }
  }
  return progress;
}

}  // namespace tunefarm
