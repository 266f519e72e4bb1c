#pragma once

#include <functional>
#include <map>
#include <optional>

#include "common/random.h"
#include "common/wire/convert.h"
#include "coordinator/core.h"
#include "coordinator/report.h"
#include "tests/support/memory_store.h"
#include "tests/support/problems.h"

namespace tunefarm::test {

inline Outcome timed(double milliseconds) {
  Outcome outcome;
  outcome.timing = summarize({milliseconds});
  return outcome;
}

inline wire::ToCoordinator::Submit submission(const Problem& problem, const std::string& strategy,
                                              uint64_t budget, uint64_t seed = 1) {
  wire::ToCoordinator::Submit submit;
  *submit.mutable_problem() = to_wire(problem);
  *submit.mutable_search()->add_devices() = to_wire(small_gpu());
  submit.mutable_search()->set_strategy(strategy);
  submit.mutable_search()->set_seed(seed);
  submit.mutable_search()->set_window(8);
  submit.set_trial_budget(budget);
  submit.set_compile_limit_s(60);
  submit.set_launch_limit_s(10);
  return submit;
}

// The real core with pretended workers, one client and a clock of its own. The seed chooses how long each
// task takes, and which messages are lost or doubled and which processes die.
class Simulation {
 public:
  using Behaviour = std::function<Outcome(const Config&, const wire::Task&)>;

  // `trouble` is the chance of each kind of fault, at each occasion.
  Simulation(Behaviour behaviour, size_t workers = 1, uint64_t seed = 0, double trouble = 0)
      : device(std::move(behaviour)), workers_(workers), seed_(seed), trouble_(trouble) {}

  Behaviour device;
  MemoryStore store;
  size_t measured = 0;  // first-stage tasks begun
  size_t most_in_flight = 0;
  wire::Progress last;

  RunReport run(const wire::ToCoordinator::Submit& submit) {
    random_ = Random(seed_);
    submit_ = submit;
    last.Clear();
    fleet_.assign(workers_, {});
    for (Worker& worker : fleet_) worker = {"worker" + std::to_string(++births_)};
    core_.emplace(store, ++births_);
    for (int tick = 0; last.state() != wire::Progress::FINISHED; ++tick, now_ += 0.1) {
      if (tick == 200'000) throw std::runtime_error("the campaign does not end");
      if (last.state() == wire::Progress::BAD_INPUT) throw InputError(last.error());
      if (happens(0.05)) core_.emplace(store, ++births_);
      wire::ToCoordinator watch;
      watch.set_watch(true);
      post("client", watch);
      for (Worker& worker : fleet_) act(worker);
      for (const auto& [peer, message] : core_->step(now_).messages) {
        if (!happens(1)) deliver(peer, message);
      }
      most_in_flight = std::max<size_t>(
          most_in_flight, std::ranges::count_if(fleet_, [](const Worker& w) { return w.lease != 0; }));
    }
    return read_report(store, last.runs(0));
  }

 private:
  struct Worker {
    std::string name;
    uint64_t lease = 0;
    double done_at = 0;
    wire::Answer answer;
  };

  bool happens(double weight) { return random_.unit() < weight * trouble_; }

  void post(const std::string& peer, const wire::ToCoordinator& message) {
    for (int copies = happens(1) ? 0 : (happens(1) ? 2 : 1); copies > 0; --copies) {
      core_->receive(peer, peer == "client" ? wire::Member::SUBMITTER : wire::Member::WORKER, message, now_);
    }
  }

  void act(Worker& worker) {
    if (happens(0.05)) worker = {"worker" + std::to_string(++births_)};
    wire::ToCoordinator message;
    if (worker.lease != 0 && now_ >= worker.done_at) {
      message.mutable_result()->set_lease(worker.lease);
      *message.mutable_result()->mutable_answer() = worker.answer;
    } else {
      *message.mutable_heartbeat()->mutable_device() = submit_.search().devices(0);
      message.mutable_heartbeat()->set_lease(worker.lease);
    }
    post(worker.name, message);
  }

  wire::Answer answer_to(const wire::Task& task) {
    measured += task.kind() == wire::Task::MEASURE ? 1 : 0;
    wire::Answer answer;
    for (int i = 0; i < task.configs_size(); ++i) {
      const Outcome outcome = device(config_from(task.configs(i)), task);
      if (!outcome.ok()) answer.Clear();
      *answer.add_outcomes() = to_wire(outcome);
      if (outcome.ok()) continue;
      answer.set_failed_config(i);
      break;
    }
    return answer;
  }

  void deliver(const std::string& peer, const wire::FromCoordinator& message) {
    if (message.has_refusal()) throw std::runtime_error(message.refusal());
    if (message.has_progress()) last = message.progress();
    if (message.has_submit_first()) {
      wire::ToCoordinator request;
      *request.mutable_submit() = submit_;
      post(peer, request);
    }
    const auto worker = std::ranges::find(fleet_, peer, &Worker::name);
    if (worker == fleet_.end()) return;
    if (message.has_release() && message.release() == worker->lease) worker->lease = 0;
    if (message.has_lease() && message.lease().id() != worker->lease) {
      *worker = {peer, message.lease().id(), now_ + random_.unit(), answer_to(message.lease().task())};
    }
  }

  size_t workers_;
  uint64_t seed_;
  double trouble_;

  Random random_{0};
  wire::ToCoordinator::Submit submit_;
  std::optional<Core> core_;
  std::vector<Worker> fleet_;
  uint64_t births_ = 0;
  double now_ = 1000;
};

}  // namespace tunefarm::test
