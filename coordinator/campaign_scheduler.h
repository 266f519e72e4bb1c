#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/campaign.h"
#include "coordinator/request.h"

namespace tunefarm {

// The open campaigns: how they begin and end, and whose turn it is.
class CampaignScheduler {
 public:
  static constexpr size_t kMaxCampaigns = 256;

  CampaignScheduler(Context& context, const Fleet& fleet) : context_(context), fleet_(fleet) {}

  // Carries on with the store's orders.
  void resume_orders();

  // These throw InputError.
  Campaign& watch(const wire::ToCoordinator::Submit& submit, const std::string& peer);
  wire::Progress order(const wire::ToCoordinator::Submit& submit, const std::string& submitter);
  wire::Progress control(const wire::ToCoordinator::Control& control);
  // By its id, the beginning of that, or its problem's name.
  wire::Progress progress_of(const std::string& name);

  // Nothing unless that campaign has had that submission.
  std::optional<wire::Progress> progress_of(const std::string& id, const std::string& submission);
  // The open ones and those that ended lately.
  [[nodiscard]] std::vector<wire::Progress> overview() const;

  // Drops the campaigns that nobody watches, and moves the others on. True where more is left to do at once.
  bool advance();
  std::vector<wire::Progress> close_ended_orders();
  void distrust(const Fleet::Worker& worker, const std::string& reason);

  std::vector<Campaign*> prepare_work(const std::string& device_class, const std::string& team);
  // A job from the campaign whose turn it is. Campaigns that run out of work are taken out of `ready`.
  std::optional<Assignment> assign(Fleet::Worker& worker, std::vector<Campaign*>& ready);

 private:
  std::optional<wire::Progress> find(const std::string& id);
  Campaign& open(Request request);
  wire::Progress close(const Campaign& campaign, wire::Progress::State state);
  void record_end(const std::string& id, wire::Campaign record, const wire::Progress& end);

  Context& context_;
  const Fleet& fleet_;
  std::map<std::string, Campaign> open_;
  std::map<std::string, wire::Progress> ended_;
  // By device class and priority: the least that a campaign with work has used. One that comes later starts
  // here.
  std::map<std::pair<std::string, int>, double> fair_start_s_;
};

}  // namespace tunefarm
