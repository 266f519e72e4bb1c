#include "coordinator/build_manager.h"

#include <algorithm>

namespace tunefarm {

void BuildManager::on_heartbeat(const Fleet::Worker& worker,
                                const wire::ToCoordinator::Heartbeat& heartbeat) {
  if (worker.compilers == 0) return;
  List& list = lists_[worker.peer];
  for (auto& entry : list.entries) entry.second.is_known = false;

  bool names_others = false;
  for (const wire::ToCoordinator::Heartbeat::Build& reported : heartbeat.builds()) {
    const auto entry = list.entries.find(reported.id());
    const std::shared_ptr<Build> build =
        entry != list.entries.end() ? entry->second.order.build.lock() : nullptr;
    names_others = names_others || !build;
    if (!build) continue;
    entry->second.is_known = true;
    build->compiled_ms = believable_ms(reported.compiled_ms());
    if (!reported.has_outcome()) continue;
    build->outcome = read_outcome(reported.outcome());
    list.entries.erase(entry);
    list.must_send = true;
  }

  // Lists that differ may only have crossed in transit, so ours is not repeated at once.
  const bool lacks_one =
      std::ranges::any_of(list.entries, [](const auto& entry) { return !entry.second.is_known; });
  if ((names_others || lacks_one) && context_.now - list.sent_at > kResendSeconds) list.must_send = true;
}

void BuildManager::drop_lost_builds() {
  for (auto next = lists_.begin(); next != lists_.end();) {
    const auto place = next++;
    auto& [peer, list] = *place;
    const auto worker = fleet_.workers().find(peer);
    if (worker != fleet_.workers().end() && worker->second.is_able()) continue;
    for (const auto& entry : list.entries) {
      if (const std::shared_ptr<Build> build = entry.second.order.build.lock()) build->is_lost = true;
      list.must_send = true;
    }
    list.entries.clear();
    if (worker == fleet_.workers().end()) lists_.erase(place);
  }
}

void BuildManager::hand_out_builds() {
  std::map<std::pair<std::string, Team>, std::vector<Campaign*>> with_work;
  for (auto& [peer, list] : lists_) {
    const Fleet::Worker& worker = fleet_.workers().at(peer);
    if (std::erase_if(list.entries, [](const auto& entry) { return entry.second.order.build.expired(); }) > 0)
      list.must_send = true;
    if (worker.is_able()) {
      const auto [campaigns, is_new] = with_work.try_emplace({worker.device_class, worker.team});
      if (is_new) campaigns->second = scheduler_.campaigns_with_work(worker.device_class, worker.team);
      fill(list, worker, campaigns->second);
    }
    if (list.must_send) send(list, peer);
  }
}

// A worker holds a few more builds than it has compilers, so that none waits for our reply. Within a
// priority, campaigns get equally many compilers.
void BuildManager::fill(List& list, const Fleet::Worker& worker, std::vector<Campaign*>& campaigns) {
  constexpr size_t kCompilersOfASpareBuild = 8;
  const size_t places =
      worker.compilers + (worker.compilers + kCompilersOfASpareBuild - 1) / kCompilersOfASpareBuild;
  while (list.entries.size() < places) {
    std::ranges::stable_sort(campaigns, {}, [&](const Campaign* campaign) {
      return std::pair(-campaign->priority(), campaign->builds(worker.device_class));
    });
    std::optional<BuildOrder> order;
    for (size_t place = 0; place < campaigns.size() && !order; ++place)
      order = campaigns[place]->take_build(worker, /*is_idle=*/!worker.lease && list.entries.empty());
    if (!order) return;
    list.entries[++last_id_] = {std::move(*order)};
    list.must_send = true;
  }
}

void BuildManager::send(List& list, const std::string& peer) {
  list.must_send = false;
  list.sent_at = context_.now;
  wire::FromCoordinator::Builds& message = *outbox_.to(peer).mutable_builds();
  for (const auto& [id, entry] : list.entries) {
    wire::FromCoordinator::Builds::Build& item = *message.add_items();
    item.set_id(id);
    if (!entry.is_known) *item.mutable_task() = entry.order.build.lock()->task;
  }
}

std::shared_ptr<const Problem> BuildManager::problem_of(const std::string& peer,
                                                        const std::string& hash) const {
  const auto list = lists_.find(peer);
  if (list == lists_.end()) return nullptr;
  for (const auto& entry : list->second.entries) {
    if (entry.second.order.problem->hash == hash) return entry.second.order.problem;
  }
  return nullptr;
}

}  // namespace tunefarm
