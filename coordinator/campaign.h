#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>

#include "coordinator/run.h"

namespace tunefarm {

// A submission that has been read and named, but not yet started. Throws InputError.
struct Request {
  Request(const wire::ToCoordinator::Submit& submit, Store& store);

  Problem problem;
  wire::SearchSpec search;
  Budget budget;
  std::string identity;     // of the problem, sizes, devices, strategy, seed, window and use of a prior
  std::string fresh_token;  // of the latest --fresh with that identity
  std::string campaign;     // the id
};

// One run for each device class and size. It lives while a client watches it, and goes on while the budget of
// any of them lasts. A mistake in the problem ends it with an error in its progress.
class Campaign {
 public:
  Campaign(Request request, Store& store, Batch& batch, double now);
  Campaign(const Campaign&) = delete;
  Campaign& operator=(const Campaign&) = delete;

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] bool ended() const;
  [[nodiscard]] wire::Progress progress() const;

  struct Watcher {
    std::string team;
    Budget budget;
  };
  [[nodiscard]] const std::map<std::string, Watcher>& watchers() const { return watchers_; }
  void add_watcher(const std::string& peer, Watcher watcher);
  void remove_watcher(const std::string& peer);
  // Whether a worker of this team, or of none, may work for it.
  [[nodiscard]] bool admits(const std::string& team) const;

  struct Assignment {
    Run* run;
    Job job;
  };
  // See Run.
  void pass_time(double now);
  bool advance();
  std::optional<Assignment> take_job(const std::string& device_class);
  void complete(const Assignment& assignment, const wire::Answer& answer);

 private:
  template <class Action>
  void unless_failed(const Action& action);
  void share_budget();

  std::string id_;
  Problem problem_;
  std::list<Run> runs_;
  std::map<std::string, Watcher> watchers_;
  std::string error_;
};

}  // namespace tunefarm
