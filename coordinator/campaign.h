#pragma once

#include <map>
#include <optional>
#include <string>

#include "coordinator/fleet.h"

namespace tunefarm {

// One run for each device class and size. With an order it is the fleet's, and lasts; without, it lives while
// a client watches it. It goes on while any of its budgets does. A mistake in the problem ends the run that
// shows it, and a watched campaign as a whole.
class Campaign final : private Crew {
 public:
  Campaign(std::string id, wire::Campaign record, std::shared_ptr<const Problem> problem, Context& context,
           const Fleet& fleet);
  Campaign(const Campaign&) = delete;
  Campaign& operator=(const Campaign&) = delete;

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const wire::Campaign& record() const { return record_; }
  [[nodiscard]] wire::Progress::State state() const;
  [[nodiscard]] wire::Progress progress() const;

  struct Watcher {
    std::string team;
    wire::Budget budget;
  };
  [[nodiscard]] const std::map<std::string, Watcher>& watchers() const { return watchers_; }
  void add_watcher(const std::string& peer, Watcher watcher);
  void remove_watcher(const std::string& peer);

  // Takes a submission's order and budget, and the selected device classes that are connected now.
  void place_order(const wire::Order& order, const wire::Budget& budget);
  void set_paused(bool paused);
  void add_class(const Descriptor& device);

  // Does a bounded amount of what needs no worker. True where more of that is left.
  bool advance();
  // Whether take_job() could have something for a worker of this class, and of this team or of none.
  bool has_work(const std::string& device_class, const std::string& team);
  std::optional<Assignment> take_job(const Fleet::Worker& worker);
  // The assignment's run must not have expired.
  void complete(const Assignment& assignment, const wire::Answer& answer, const Fleet::Worker& worker);
  void distrust(const Fleet::Worker& worker, const std::string& reason);

  // For sharing a device class fairly: the workers that it holds, and the seconds that it has had of them.
  [[nodiscard]] size_t leases(const std::string& device_class) const;
  double& used_s(const std::string& device_class) { return lanes_.at(device_class).used_s; }

 private:
  // A run is made when its turn comes and dropped when it ends, as making one takes time and keeping it
  // memory.
  struct Slot {
    Sizes sizes;
    std::shared_ptr<Run> run;
    wire::Progress::Run last;  // while there is no run

    [[nodiscard]] bool has_ended() const { return last.finished(); }
  };
  struct Lane {
    Descriptor device;
    std::vector<Slot> slots;
    double used_s = 0;
  };

  [[nodiscard]] size_t count(const std::string& device_class) const override;
  [[nodiscard]] bool has_station_beside(const std::string& device_class,
                                        const std::set<std::string>& stations) const override;
  [[nodiscard]] bool has(const std::string& worker) const override;
  [[nodiscard]] bool is_settled() const override { return !record_.has_order() || fleet_.is_settled; }
  [[nodiscard]] std::set<std::string> teams() const;
  [[nodiscard]] bool admits(const std::string& team) const;
  [[nodiscard]] bool is_gathering() const;

  template <class Action>
  void with_run(Slot& slot, const Action& action);
  void take_from_fleet();
  bool prepare_a_run();
  void reopen();
  [[nodiscard]] std::vector<wire::Budget> budgets_of_a_run() const;
  void save() { context_.batch.campaigns[id_] = record_; }

  std::string id_;
  wire::Campaign record_;
  std::shared_ptr<const Problem> problem_;
  Context& context_;
  const Fleet& fleet_;
  std::map<std::string, Lane> lanes_;  // by device class
  std::vector<Lane*> lanes_in_order_;
  std::map<std::string, Watcher> watchers_;
  bool is_preparing_ = true;
  bool is_catching_up_ = false;
  double gathers_until_ = 0;
  uint64_t fleet_version_ = 0;
};

}  // namespace tunefarm
