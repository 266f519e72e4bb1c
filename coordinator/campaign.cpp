#include "coordinator/campaign.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/hash.h"
#include "common/wire/convert.h"

namespace tunefarm {
namespace {

constexpr size_t kCampaignIdDigits = 16;

template <class Number>
std::optional<Number> looser(std::optional<Number> a, std::optional<Number> b) {
  return a && b ? std::optional(std::max(*a, *b)) : std::nullopt;
}

}  // namespace

Request::Request(const wire::ToCoordinator::Submit& submit, Store& store)
    : problem(from_wire(submit.problem())), search(submit.search()), fresh_token(submit.fresh_token()) {
  if (submit.has_trial_budget()) budget.trials = submit.trial_budget();
  if (submit.has_time_budget_s()) budget.seconds = submit.time_budget_s();
  budget.limits = {submit.compile_limit_s(), submit.launch_limit_s()};
  if (!(budget.limits.compile_s > 0 && budget.limits.launch_s > 0) || search.window() == 0 ||
      search.devices().empty()) {
    throw InputError("a submission needs time limits, a window and a device");
  }
  if (!problem.verified && problem.overrides.verify) {
    throw InputError(
        Place{problem.files.shown(problem.files.main())},
        "nothing says what is right: add [verify.reference] or [verify.expected], or give --no-verify");
  }

  const StrategyKind& strategy = find_strategy(search.strategy());
  Hasher hasher;
  hasher.add(problem.hash).add(strategy.name).add_integer(strategy.version);
  hasher.add(std::to_string(search.seed())).add_integer(strategy.adaptive ? search.window() : 0);
  std::set<std::string> classes;
  for (const wire::Device& device : search.devices()) classes.insert(from_wire(device).device_class());
  for (const std::string& device_class : classes) hasher.add(device_class);
  identity = hasher.hex();
  if (fresh_token.empty()) fresh_token = store.fresh_token(identity);
  campaign = hasher.add(fresh_token).hex().substr(0, kCampaignIdDigits);
}

Campaign::Campaign(Request request, Store& store, Batch& batch)
    : id_(std::move(request.campaign)), problem_(std::move(request.problem)) {
  const SearchOptions search{request.search.strategy(), request.search.seed(), request.search.window()};
  const bool fresh = !request.fresh_token.empty();
  std::set<std::string> classes;
  for (const wire::Device& record : request.search.devices()) {
    const Descriptor device = from_wire(record);
    if (device.backend != problem_.backend) {
      throw InputError(Place{problem_.files.shown(problem_.files.main())},
                       fmt::format("its source is for {}, which an {} device cannot run", problem_.backend,
                                   device.backend));
    }
    if (!classes.insert(device.device_class()).second) continue;
    for (const Sizes& sizes : problem_.sizes) {
      const std::string run = id_ + ":" + Hasher().add(device.device_class()).add(to_string(sizes)).hex();
      runs_.emplace_back(Run::Setup{run, id_, problem_, device, sizes, search, fresh}, store, batch);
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
  Budget budget = watchers_.begin()->second.budget;
  for (const auto& entry : watchers_) {
    const Budget& other = entry.second.budget;
    budget = {looser(budget.trials, other.trials),
              looser(budget.seconds, other.seconds),
              {std::max(budget.limits.compile_s, other.limits.compile_s),
               std::max(budget.limits.launch_s, other.limits.launch_s)}};
  }
  if (budget.seconds) *budget.seconds /= static_cast<double>(problem_.sizes.size());
  for (Run& run : runs_) run.set_budget(budget);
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
