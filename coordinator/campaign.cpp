#include "coordinator/campaign.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/hash.h"
#include "common/wire/convert.h"

namespace tunefarm {
namespace {

constexpr size_t kCampaignIdDigits = 16;

void check_device_can_run(const Problem& problem, const Descriptor& device) {
  if (device.is_replay()) return;
  const Place place{problem.files.shown(problem.files.main())};
  if (!problem.why_no_source.empty()) {
    throw InputError(place, problem.why_no_source + ", so only a replay:FILE device can tune it");
  }
  if (device.backend != problem.backend) {
    throw InputError(place, fmt::format("its source is for {}, which an {} device cannot run",
                                        problem.backend, device.backend));
  }
  if (!problem.verified && problem.overrides.verify) {
    throw InputError(
        place,
        "nothing says what is right: add [verify.reference] or [verify.expected], or give --no-verify");
  }
}

}  // namespace

Request::Request(const wire::ToCoordinator::Submit& submit, Store& store)
    : problem(from_wire(submit.problem())), search(submit.search()), fresh_token(submit.fresh_token()) {
  if (submit.has_trial_budget()) budget.trials = submit.trial_budget();
  if (submit.has_time_budget_s()) budget.seconds = submit.time_budget_s();
  if (submit.has_patience()) budget.patience = submit.patience();
  budget.limits = {submit.compile_limit_s(), submit.launch_limit_s()};
  if (!(budget.limits.compile_s > 0 && budget.limits.launch_s > 0) || search.window() == 0 ||
      search.devices().empty()) {
    throw InputError("a submission needs time limits, a window and a device");
  }
  for (const wire::Device& device : search.devices()) check_device_can_run(problem, from_wire(device));

  const StrategyKind& strategy = find_strategy(search.strategy());
  search.set_warm_start(search.warm_start() && strategy.adaptive);
  Hasher hasher;
  hasher.add_integer(search.warm_start() ? 1 : 0)
      .add(problem.hash)
      .add(strategy.name)
      .add_integer(strategy.version);
  hasher.add(std::to_string(search.seed())).add_integer(strategy.adaptive ? search.window() : 0);
  std::set<std::string> classes;
  for (const wire::Device& device : search.devices()) classes.insert(from_wire(device).device_class());
  for (const std::string& device_class : classes) hasher.add(device_class);
  identity = hasher.hex();
  if (fresh_token.empty()) fresh_token = store.fresh_token(identity);
  campaign = hasher.add(fresh_token).hex().substr(0, kCampaignIdDigits);
}

Campaign::Campaign(Request request, Store& store, Batch& batch, double now)
    : id_(std::move(request.campaign)), problem_(std::move(request.problem)) {
  const SearchOptions search{request.search.strategy(), request.search.seed(), request.search.window()};
  const bool fresh = !request.fresh_token.empty();
  std::set<std::string> classes;
  for (const wire::Device& record : request.search.devices()) {
    const Descriptor device = from_wire(record);
    if (!classes.insert(device.device_class()).second) continue;
    for (const Sizes& sizes : problem_.sizes) {
      const std::string run = id_ + ":" + Hasher().add(device.device_class()).add(to_string(sizes)).hex();
      runs_.emplace_back(
          Run::Setup{run, id_, problem_, device, sizes, search, fresh, request.search.warm_start(), now},
          store, batch);
    }
  }

  wire::Campaign record;
  record.set_name(problem_.name);
  record.set_problem_hash(problem_.hash);
  *record.mutable_search() = request.search;
  record.set_fresh(fresh);
  batch.campaigns.emplace_back(id_, std::move(record));
  batch.problems.emplace_back(problem_.hash, to_wire(problem_));
  if (fresh) batch.fresh_tokens.emplace_back(request.identity, request.fresh_token);
}

template <class Action>
void Campaign::unless_failed(const Action& action) {
  try {
    if (error_.empty()) action();
  } catch (const InputError& error) {
    error_ = error.what();
  }
}

bool Campaign::ended() const { return !error_.empty() || std::ranges::all_of(runs_, &Run::finished); }

wire::Progress Campaign::progress() const {
  wire::Progress progress;
  progress.set_campaign(id_);
  progress.set_error(error_);
  progress.set_state(ended() ? wire::Progress::FINISHED : wire::Progress::RUNNING);
  if (!error_.empty()) progress.set_state(wire::Progress::BAD_INPUT);
  for (const Run& run : runs_) *progress.add_runs() = run.progress();
  return progress;
}

void Campaign::add_watcher(const std::string& peer, Watcher watcher) {
  watchers_[peer] = std::move(watcher);
  share_budget();
}

void Campaign::remove_watcher(const std::string& peer) {
  watchers_.erase(peer);
  if (!watchers_.empty()) share_budget();
}

// A device class tunes its sizes one after another, so they split the time.
void Campaign::share_budget() {
  std::vector<Budget> budgets;
  for (const auto& entry : watchers_) {
    Budget& budget = budgets.emplace_back(entry.second.budget);
    if (budget.seconds) *budget.seconds /= static_cast<double>(problem_.sizes.size());
  }
  for (Run& run : runs_) run.set_budgets(budgets);
}

bool Campaign::admits(const std::string& team) const {
  return std::ranges::any_of(watchers_,
                             [&](const auto& entry) { return team.empty() || entry.second.team == team; });
}

void Campaign::pass_time(double now) {
  for (Run& run : runs_) run.pass_time(now);
}

bool Campaign::advance() {
  bool more = false;
  unless_failed([&] {
    for (Run& run : runs_) more = run.advance() || more;
  });
  return more;
}

std::optional<Campaign::Assignment> Campaign::take_job(const std::string& device_class) {
  std::optional<Assignment> assignment;
  unless_failed([&] {
    for (auto run = runs_.begin(); run != runs_.end() && !assignment; ++run) {
      if (run->device_class() != device_class) continue;
      if (std::optional<Job> job = run->take_job()) assignment = Assignment{&*run, std::move(*job)};
    }
  });
  return assignment;
}

void Campaign::complete(const Assignment& assignment, const wire::Answer& answer) {
  unless_failed([&] { assignment.run->complete(assignment.job, answer); });
}

}  // namespace tunefarm
