#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "app/client.h"
#include "common/scratch.h"
#include "coordinator/service.h"

namespace tunefarm::app {

// The farm that `tune` starts and stops: a coordinator, which is active unless the store already has one, and
// worker processes that follow whichever coordinator is active.
class LocalFarm {
 public:
  // One worker is started for each entry of `worker_flags`, which name its device.
  LocalFarm(const std::filesystem::path& data_dir, const RedisAddress& store,
            const std::vector<std::vector<std::string>>& worker_flags, Reporter reporter);
  LocalFarm(const LocalFarm&) = delete;
  LocalFarm& operator=(const LocalFarm&) = delete;
  ~LocalFarm();

  // Runs a campaign to its end, across changes of coordinator, and returns its final progress. Calls `show`
  // with each update. Throws InputError, Interrupted, or std::runtime_error for a refusal or failed workers.
  wire::Progress run(wire::ToCoordinator::Submit submit,
                     const std::function<void(const wire::Progress&)>& show);

 private:
  struct Worker {
    std::vector<std::string> flags;
    std::unique_ptr<Child> process;
    double started_at = 0;
    int quick_deaths = 0;
  };

  bool follow_coordinator();
  void tend_workers();
  void report_trouble();
  [[nodiscard]] std::filesystem::path invitation_path() const {
    return scratch_.path() / "worker.invitation";
  }

  Reporter reporter_;
  std::filesystem::path data_dir_;
  ScratchFolder scratch_;
  std::string team_ = random_token();
  KeyPair worker_keys_;
  KeyPair submitter_keys_;
  std::unique_ptr<Service> service_;
  std::string followed_;  // the contact of the coordinator that we are connected to
  bool follows_own_ = false;
  std::unique_ptr<Connection> connection_;
  double served_at_ = 0;
  std::set<std::string> reported_troubles_;  // since served_at_
  std::vector<Worker> workers_;
};

}  // namespace tunefarm::app
