#pragma once

#include <map>
#include <optional>
#include <string>

#include "coordinator/assignment.h"
#include "coordinator/team.h"

namespace tunefarm {

// The connected workers, indexed by device class and team. A worker is "able" if it may be given work, that
// is, if it is neither draining nor in quarantine.
class Fleet {
 public:
  static constexpr size_t kMaxWorkers = 20'000;
  static constexpr size_t kMaxClasses = 1'000;

  struct Lease {
    uint64_t id;
    Assignment assignment;
    double began_at;
    double sent_at = 0;
  };
  struct Quarantine {
    std::string reason;
    // Jobs with known good configurations, starting with the one that the worker failed. Passing any of them
    // ends the quarantine. The list is empty if the device is gone; it then returns as a new worker.
    std::vector<Assignment> probation;
    bool is_machine_bound = false;  // the machine may only be too small for that problem
    std::optional<double> took_ms;  // set if the measured time was the reason
    size_t attempts = 0;
    double next_attempt_at = 0;
  };
  struct Worker : WorkerTraits {
    std::string peer;
    std::string device_class;
    Team team;
    double heard_at = 0;
    uint64_t results = 0;
    size_t times_quarantined = 0;
    std::optional<std::string> last_campaign;
    size_t turns_in_a_row = 0;
    std::map<std::string, double> problems_sent_at;  // by hash, of those that were sent lately
    // Call refile() after changing these.
    std::optional<Lease> lease;
    std::optional<Quarantine> quarantine;
    bool draining = false;

    [[nodiscard]] bool is_able() const { return !draining && !quarantine; }

    // refile() maintains these two.
    bool counts_as_able = false;
    std::optional<uint64_t> place_in_line;  // its key in Pool::idle
  };
  // The workers of one device class and one team.
  struct Pool {
    size_t size = 0;
    Capacity able;
    std::map<std::string, size_t> able_by_machine;
    std::map<std::string, size_t> able_by_host_device;
    std::map<uint64_t, Worker*> idle;  // able workers without a lease; the longest idle first
  };
  struct DeviceClass {
    Descriptor device;
    wire::Replayable replayable;
    std::map<Team, Pool> pools;
  };

  // Adds a worker at its first heartbeat. Throws MalformedRecord if the device is not described, a limit is
  // exceeded or the name is taken.
  Worker& join(const std::string& peer, const wire::ToCoordinator::Heartbeat& heartbeat);
  void remove(Worker& worker);
  // Updates the counts, the idle queue and the quarantine list from the worker's state.
  void refile(Worker& worker);

  [[nodiscard]] std::map<std::string, Worker>& workers() { return workers_; }  // by peer
  [[nodiscard]] const std::map<std::string, DeviceClass>& classes() const { return classes_; }
  [[nodiscard]] const std::map<std::string, Worker*>& quarantined() const { return quarantined_; }
  // Returns the worker with this name, or null.
  [[nodiscard]] const Worker* named(const std::string& name) const;
  [[nodiscard]] const Pool& pool(const std::string& device_class, const Team& team) const;
  [[nodiscard]] size_t able(const std::string& device_class, const Team& team) const {
    return pool(device_class, team).able.workers;
  }
  // Returns a counter that rises whenever a worker becomes able.
  [[nodiscard]] uint64_t version() const { return version_; }
  [[nodiscard]] wire::WorkerStatus status_of(const Worker& worker) const;

  // Whether this coordinator has listened long enough for running workers to have reconnected.
  bool is_assembled = false;
  // Whether it has listened so long that the workers which have not reconnected count as gone.
  bool is_settled = false;

 private:
  std::map<std::string, Worker> workers_;
  std::map<std::string, Worker*> by_name_;
  std::map<std::string, Worker*> quarantined_;
  std::map<std::string, DeviceClass> classes_;
  uint64_t last_in_line_ = 0;
  uint64_t version_ = 0;
};

}  // namespace tunefarm
