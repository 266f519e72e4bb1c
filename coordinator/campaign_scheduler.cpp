#include "coordinator/campaign_scheduler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/wire/convert.h"

namespace tunefarm {
namespace {

bool has_submission(const wire::Order& order, const std::string& submission) {
  return std::ranges::count(order.budgets(), submission, &wire::Budget::submission) > 0;
}

}  // namespace

void CampaignScheduler::resume_orders() {
  for (const std::string& id : context_.store.listed_orders()) {
    wire::Campaign record;
    const auto give_up = [&](const std::exception& error) {
      wire::Progress end;
      end.set_campaign(id);
      end.set_name(record.name());
      end.set_state(wire::Progress::BAD_INPUT);
      end.set_error(error.what());
      *end.mutable_order() = record.order();
      record_end(id, record, end);
    };

    try {
      record = context_.store.find_campaign(id).value_or(record);
      if (record.has_end()) {
        ended_[id] = record.end();
        continue;
      }
      const std::optional<wire::Problem> files = context_.store.find_problem(record.problem_hash());
      if (!files) throw MalformedRecord("the store lacks its problem");
      open_.try_emplace(id, id, record, std::make_shared<const Problem>(from_wire(*files)), context_, fleet_);
    } catch (const InputError& error) {
      give_up(error);
    } catch (const MalformedRecord& error) {
      give_up(error);
    }
  }
}

// Returns the request's campaign, and opens it if it is not open yet.
Campaign& CampaignScheduler::open(Request request) {
  if (const auto found = open_.find(request.campaign); found != open_.end()) return found->second;
  if (open_.size() == kMaxCampaigns) {
    throw InputError(
        fmt::format("the coordinator is at its limit of {} open campaigns; cancel one", kMaxCampaigns));
  }
  context_.store.put_problem(request.problem->hash, to_wire(*request.problem), context_.store);
  if (request.fresh_token) context_.store.put_fresh_token(request.identity, *request.fresh_token);
  return open_
      .try_emplace(request.campaign, request.campaign, std::move(request.record), request.problem, context_,
                   fleet_)
      .first->second;
}

Campaign& CampaignScheduler::watch(const wire::ToCoordinator::Submit& submit, const std::string& peer) {
  Campaign& campaign = open(Request(submit, context_.store));
  campaign.set_dispatch(submit.dispatch());
  campaign.add_watcher(peer, {team_from(submit.team()), from_wire(submit.budget())});
  return campaign;
}

wire::Progress CampaignScheduler::order(const wire::ToCoordinator::Submit& submit,
                                        const std::string& submitter) {
  Request request(submit, context_.store);
  const std::string id = request.campaign;
  if (std::optional<wire::Progress> repeated = progress_of(id, submit.budget().submission()))
    return *repeated;

  wire::Order& order = *request.record.mutable_order();
  order.clear_budgets();
  order.clear_paused();
  order.set_submitter(submitter);
  order.set_submitted_at(static_cast<int64_t>(context_.now));
  Campaign& campaign = open(std::move(request));
  // The device classes that the campaign had before stay part of it, whether or not they are connected.
  const wire::Campaign earlier = context_.store.find_campaign(id).value_or(wire::Campaign());
  for (const wire::Device& device : earlier.search().devices()) campaign.add_class(from_wire(device));
  campaign.set_dispatch(submit.dispatch());
  campaign.place_order(submit.order(), submit.budget());
  ended_.erase(id);
  context_.store.list_order(id);
  return campaign.progress();
}

// Returns the progress of the campaign with exactly this id, whether it is open or has ended.
std::optional<wire::Progress> CampaignScheduler::find(const std::string& id) const {
  if (const auto found = open_.find(id); found != open_.end()) return found->second.progress();
  if (const auto found = ended_.find(id); found != ended_.end()) return found->second;
  const std::optional<wire::Campaign> record = context_.store.find_campaign(id);
  return record && record->has_end() ? std::optional(record->end()) : std::nullopt;
}

std::optional<wire::Progress> CampaignScheduler::progress_of(const std::string& id,
                                                             const std::string& submission) const {
  std::optional<wire::Progress> progress = find(id);
  return progress && has_submission(progress->order(), submission) ? progress : std::nullopt;
}

wire::Progress CampaignScheduler::progress_of(const std::string& name) const {
  if (std::optional<wire::Progress> exact = find(name)) return *exact;
  return *find(id_of(name));
}

// Returns the id of the one open or listed campaign that has this prefix or problem. Throws InputError.
std::string CampaignScheduler::id_of(const std::string& name) const {
  // Ended campaigns count only if no open one matches.
  const auto fits = [&](const std::string& id, const std::string& problem) {
    return problem == name || (!name.empty() && id.starts_with(name));
  };
  std::vector<std::string> matches;
  std::vector<std::string> known;
  for (const auto& [id, campaign] : open_) {
    known.push_back(id);
    if (fits(id, campaign.problem_name())) matches.push_back(id);
  }
  const bool is_open = !matches.empty();
  for (const auto& [id, end] : ended_) {
    known.push_back(id);
    if (!is_open && fits(id, end.name())) matches.push_back(id);
  }

  if (matches.empty()) throw InputError(unknown_name("campaign", name, known));
  if (matches.size() > 1)
    throw InputError(fmt::format("'{}' fits several campaigns: {}", name, fmt::join(matches, ", ")));
  return matches[0];
}

std::vector<wire::Progress> CampaignScheduler::overview() const {
  std::vector<wire::Progress> all;
  all.reserve(open_.size() + ended_.size());
  for (const auto& entry : open_) all.push_back(entry.second.progress());
  for (const auto& entry : ended_) all.push_back(entry.second);
  std::ranges::stable_sort(all, std::greater(), [&](const wire::Progress& progress) {
    return std::pair(open_.contains(progress.campaign()), progress.order().submitted_at());
  });
  return all;
}

wire::Progress CampaignScheduler::control(const wire::ToCoordinator::Control& control) {
  using Control = wire::ToCoordinator::Control;
  const Control::Action action = control.action();
  if (action == Control::UNSPECIFIED || !Control::Action_IsValid(action))
    throw InputError("this action is unknown");
  const std::string id = find(control.campaign()) ? control.campaign() : id_of(control.campaign());
  const auto found = open_.find(id);
  if (found == open_.end()) {
    if (action == Control::CANCEL) return progress_of(id);
    throw InputError(fmt::format("campaign {} has ended; the same `submit` carries it on", id));
  }
  if (!found->second.has_order())
    throw InputError(fmt::format("campaign {} belongs to a `tune`; stop that command", id));
  if (action == Control::CANCEL) return close(found->second, /*is_cancelled=*/true);
  found->second.set_paused(action == Control::PAUSE);
  return found->second.progress();
}

wire::Progress CampaignScheduler::close(const Campaign& campaign, bool is_cancelled) {
  wire::Progress end = campaign.progress();
  if (is_cancelled) end.set_state(wire::Progress::CANCELLED);
  end.clear_gathering();
  end.clear_preparing();
  for (wire::Progress::Run& run : *end.mutable_runs()) {
    run.clear_workers();
    run.clear_busy();
    run.clear_cross_device();
  }
  record_end(end.campaign(), campaign.record(), end);
  open_.erase(end.campaign());
  return end;
}

// Stores an order's final progress. The oldest ended orders leave the list to make room for it.
void CampaignScheduler::record_end(const std::string& id, wire::Campaign record, const wire::Progress& end) {
  constexpr size_t kMaxListed = 20;
  while (ended_.size() >= kMaxListed) {
    const auto oldest = std::ranges::min_element(
        ended_, {}, [](const auto& entry) { return entry.second.order().submitted_at(); });
    context_.store.unlist_order(oldest->first);
    ended_.erase(oldest);
  }
  ended_[id] = *record.mutable_end() = end;
  context_.store.put_campaign(id, record);
}

bool CampaignScheduler::advance() {
  std::erase_if(
      open_, [](const auto& entry) { return !entry.second.has_order() && entry.second.watchers().empty(); });
  bool more = false;
  for (auto& entry : open_) more = entry.second.advance() || more;
  return more;
}

std::vector<wire::Progress> CampaignScheduler::close_ended_orders() {
  std::vector<wire::Progress> ends;
  for (auto next = open_.begin(); next != open_.end();) {
    const Campaign& campaign = (next++)->second;
    const Campaign::State state = campaign.state();
    if (campaign.has_order() && (state == Campaign::State::kFinished || state == Campaign::State::kFailed))
      ends.push_back(close(campaign, /*is_cancelled=*/false));
  }
  return ends;
}

void CampaignScheduler::distrust(const Fleet::Worker& worker, const std::string& reason) {
  for (auto& entry : open_) entry.second.distrust(worker, reason);
}

std::vector<Campaign*> CampaignScheduler::campaigns_with_work(const std::string& device_class,
                                                              const Team& team) {
  std::vector<Campaign*> ready;
  for (auto& entry : open_) {
    if (entry.second.has_work(device_class, team)) ready.push_back(&entry.second);
  }
  return ready;
}

// Fair-share scheduling within strict priorities. Campaigns of equal priority hold equally many workers, and
// then get equally much of their time. A worker stays with its last campaign for a few turns where it can.
std::optional<Assignment> CampaignScheduler::assign(Fleet::Worker& worker, std::vector<Campaign*>& ready) {
  constexpr size_t kTurnsInARow = 8;  // switching problems costs new inputs and a new reference
  const std::string& device_class = worker.device_class;

  // Raise newcomers to the minimum usage at their priority, and then update that minimum.
  std::map<int, double> min_used_s;
  for (Campaign* campaign : ready) {
    const double used_s =
        std::max(campaign->used_s(device_class), fair_start_s_[{device_class, campaign->priority()}]);
    campaign->set_used_s(device_class, used_s);
    double& minimum = min_used_s.try_emplace(campaign->priority(), used_s).first->second;
    minimum = std::min(minimum, used_s);
  }
  for (const auto& [priority, minimum] : min_used_s) fair_start_s_[{device_class, priority}] = minimum;

  std::ranges::sort(ready, {}, [&](Campaign* campaign) {
    const bool is_in_hand =
        campaign->id() == worker.last_campaign && worker.turns_in_a_row % kTurnsInARow != 0;
    return std::tuple(-campaign->priority(), campaign->leases(device_class), !is_in_hand,
                      campaign->used_s(device_class), std::string_view(campaign->id()));
  });

  for (auto campaign = ready.begin(); campaign != ready.end(); ++campaign) {
    std::optional<Assignment> assignment = (*campaign)->take_job(worker);
    if (!assignment) continue;
    worker.turns_in_a_row = (assignment->campaign_id == worker.last_campaign ? worker.turns_in_a_row : 0) + 1;
    worker.last_campaign = assignment->campaign_id;
    if (!(*campaign)->has_work(device_class, worker.team)) ready.erase(campaign);
    return assignment;
  }
  return std::nullopt;
}

}  // namespace tunefarm
