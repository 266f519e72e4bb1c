#pragma once

#include <map>
#include <optional>
#include <string>

#include "coordinator/fleet.h"
#include "coordinator/pipeline/pipeline.h"

namespace tunefarm {

// A campaign in progress, with one pipeline for each device class. A campaign with an order belongs to the
// fleet and is resumed after a restart; one without lives only while a client watches it. It continues until
// all of its budgets are spent. A mistake in the problem ends the run that reveals it, and ends a watched
// campaign as a whole.
class Campaign final : private WorkerPool {
 public:
  enum class State : uint8_t { kRunning, kPaused, kFinished, kFailed };

  Campaign(std::string id, wire::Campaign record, std::shared_ptr<const Problem> problem, Context& context,
           const Fleet& fleet);
  Campaign(const Campaign&) = delete;
  Campaign& operator=(const Campaign&) = delete;

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const wire::Campaign& record() const { return record_; }
  [[nodiscard]] const std::string& problem_name() const { return problem_->name; }
  [[nodiscard]] bool has_order() const { return record_.has_order(); }
  [[nodiscard]] int priority() const { return record_.order().priority(); }
  [[nodiscard]] State state() const;
  // Returns the device classes on which a result is still open, and that have no able worker.
  [[nodiscard]] std::vector<std::string> stalled_classes() const;
  [[nodiscard]] wire::Progress progress() const;

  // A `tune` client that keeps the campaign alive. It brings a budget, and a team of workers of its own.
  struct Watcher {
    Team team;
    BudgetLimits budget;
  };
  [[nodiscard]] const std::map<std::string, Watcher>& watchers() const { return watchers_; }
  void add_watcher(const std::string& peer, Watcher watcher);
  void remove_watcher(const std::string& peer);

  // Adds a submission's order and budget, and the selected device classes that are connected now.
  void place_order(const wire::Order& order, const wire::Budget& budget);
  void set_paused(bool paused);
  // Sets the portfolio options; the latest submission decides. They take effect at the next add_watcher() or
  // place_order().
  void set_dispatch(const wire::Dispatch& dispatch);
  // Adds a pipeline for the device's class, unless there is one or the campaign would exceed kMaxRuns.
  void add_class(const Descriptor& device);

  // Does a bounded amount of the work that needs no worker. Returns true if more of it is left.
  bool advance();
  // Returns whether take_job() may have a job for a worker of this class and team.
  [[nodiscard]] bool has_work(const std::string& device_class, const Team& team) const;
  std::optional<Assignment> take_job(const Fleet::Worker& worker);
  // Returns a program for the worker's compilers; see BuildBoard.
  std::optional<BuildOrder> take_build(const Fleet::Worker& worker, bool is_idle);
  [[nodiscard]] size_t builds(const std::string& device_class) const {
    return pipelines_.at(device_class).builds();
  }
  // Passes a worker's result to the assignment's run, which must not have expired.
  void complete(const Assignment& assignment, const JobResult& result, const Fleet::Worker& worker);
  void add_effort(const Job& job, const wire::Effort& effort);
  // Tells the runs of the worker's device class that it has been quarantined.
  void distrust(const Fleet::Worker& worker, const std::string& reason);

  // These return how many workers of a device class the campaign holds, and how many of their seconds it has
  // used. The scheduler shares the class fairly by them.
  [[nodiscard]] size_t leases(const std::string& device_class) const {
    return pipelines_.at(device_class).leases();
  }
  [[nodiscard]] double used_s(const std::string& device_class) const {
    return pipelines_.at(device_class).used_s;
  }
  void set_used_s(const std::string& device_class, double seconds) {
    pipelines_.at(device_class).used_s = seconds;
  }

 private:
  [[nodiscard]] Capacity capacity(const std::string& device_class) const override;
  [[nodiscard]] bool has_machine(const std::string& device_class, const std::string& machine) const override;
  [[nodiscard]] bool has_other_host_device(const std::string& device_class,
                                           const std::set<std::string>& host_devices) const override;
  [[nodiscard]] bool has(const std::string& worker) const override;
  [[nodiscard]] bool is_settled() const override { return !record_.has_order() || fleet_.is_settled; }
  [[nodiscard]] std::set<Team> teams() const;
  [[nodiscard]] bool admits(const Team& team) const;
  [[nodiscard]] bool is_gathering() const;

  void take_from_fleet();

  void reopen();
  [[nodiscard]] std::vector<BudgetLimits> budgets_of_a_run() const;
  void save() { context_.store.put_campaign(id_, record_); }

  std::string id_;
  wire::Campaign record_;
  CampaignOptions options_;  // as the record gives them
  std::shared_ptr<const Problem> problem_;
  Context& context_;
  const Fleet& fleet_;
  CampaignContext campaign_{id_, options_, *problem_, context_, *this, [this] { return budgets_of_a_run(); }};
  std::map<std::string, Pipeline> pipelines_;  // by device class
  std::vector<Pipeline*> pipelines_in_order_;
  std::map<std::string, Watcher> watchers_;
  bool is_preparing_ = true;     // not all runs are made yet, so none may begin
  bool is_catching_up_ = false;  // the last advance() left work that needs no worker
  double gathers_until_ = 0;
  uint64_t fleet_version_ = 0;  // when device classes were last taken from the fleet
  wire::Effort searching_;
  wire::Effort finals_;
};

BudgetLimits from_wire(const wire::Budget& budget);

}  // namespace tunefarm
