#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/campaign.h"
#include "coordinator/request.h"

namespace tunefarm {

// Owns the open campaigns: it opens and closes them, and decides which one gets the next idle worker.
class CampaignScheduler {
 public:
  static constexpr size_t kMaxCampaigns = 256;

  CampaignScheduler(Context& context, const Fleet& fleet) : context_(context), fleet_(fleet) {}

  // Reopens the store's unfinished orders. One that cannot be loaded ends with BAD_INPUT.
  void resume_orders();

  // Opens or joins the submitted campaign, with `peer` as a watcher. This and the next three methods throw
  // InputError.
  Campaign& watch(const wire::ToCoordinator::Submit& submit, const std::string& peer);
  // Opens or extends a campaign of the fleet. A repeated submission only returns the progress.
  wire::Progress order(const wire::ToCoordinator::Submit& submit, const std::string& submitter);
  // Pauses, resumes or cancels a campaign that has an order.
  wire::Progress control(const wire::ToCoordinator::Control& control);
  // Finds a campaign by its id, a prefix of its id, or its problem's name. Open campaigns are preferred.
  [[nodiscard]] wire::Progress progress_of(const std::string& name) const;

  // Returns the campaign's progress if it has received that submission, and otherwise nothing.
  [[nodiscard]] std::optional<wire::Progress> progress_of(const std::string& id,
                                                          const std::string& submission) const;
  // Returns the open campaigns and then the recently ended ones, each newest first.
  [[nodiscard]] std::vector<wire::Progress> overview() const;

  // Drops the campaigns with neither an order nor a watcher, and advances the others. Returns true if more
  // can be done at once.
  bool advance();
  // Closes the orders that have finished or failed, and returns their final progress.
  std::vector<wire::Progress> close_ended_orders();
  void distrust(const Fleet::Worker& worker, const std::string& reason);

  // Returns the campaigns that may have a job for a worker of this class and team.
  [[nodiscard]] std::vector<Campaign*> campaigns_with_work(const std::string& device_class, const Team& team);
  // Returns a job from the campaign whose turn it is. Removes that campaign from `ready` if it has no more.
  std::optional<Assignment> assign(Fleet::Worker& worker, std::vector<Campaign*>& ready);

 private:
  [[nodiscard]] std::optional<wire::Progress> find(const std::string& id) const;
  [[nodiscard]] std::string id_of(const std::string& name) const;
  Campaign& open(Request request);
  wire::Progress close(const Campaign& campaign, bool is_cancelled);
  void record_end(const std::string& id, wire::Campaign record, const wire::Progress& end);

  Context& context_;
  const Fleet& fleet_;
  std::map<std::string, Campaign> open_;
  std::map<std::string, wire::Progress> ended_;
  // The minimum of used_s() among campaigns with work, by device class and priority. A campaign that arrives
  // later starts from this value, so that it is owed nothing for the time before.
  std::map<std::pair<std::string, int>, double> fair_start_s_;
};

}  // namespace tunefarm
