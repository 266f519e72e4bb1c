#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "common/hash.h"
#include "common/invariant.h"
#include "common/random.h"
#include "common/wire/convert.h"
#include "common/wire/protocol.h"
#include "coordinator/core.h"
#include "db/run_report.h"
#include "tests/support/memory_store.h"
#include "tests/support/problems.h"
#include "tests/support/simulated_compilers.h"

namespace tunefarm::test {

inline Outcome timed(double milliseconds) {
  Outcome outcome;
  outcome.timing = summarize({milliseconds});
  return outcome;
}

// As a sanitizer answers where it finds nothing.
inline Outcome nothing_found(const Config& /*config*/, const wire::Task& /*task*/) {
  return {.sanitizing = Sanitizing{true, "a made-up sanitizer at n=64"}};
}

inline Problem grid_problem(const std::string& values = "range(12)") {
  return scale_with("[16, 32, 64]", "[16]\nA = \"" + values + "\"\nB = \"range(12)\"");
}

inline Problem grid_problem_at(const std::vector<int64_t>& lengths) {
  ProblemOverrides overrides;
  for (const int64_t length : lengths) overrides.sizes.push_back({{"n", length}});
  return load_problem(grid_problem().files, overrides);
}

inline int64_t a_of(const Config& config) { return config[1].second.integer(); }

inline Outcome rugged(const Config& config, const wire::Task& /*task*/) {
  const uint64_t noise = Hasher().add(to_string(config)).seed();
  if (noise % 7 == 0) return failure(Status::kCompileError, "no");
  return timed(1 + static_cast<double>(std::abs(a_of(config) - 7)) + static_cast<double>(noise % 1000) / 400);
}

// Most compiles take about half a second, and one in eight takes several.
inline double uneven_compile_ms(const Config& config) {
  const uint64_t noise = Hasher().add("compile").add(to_string(config)).seed();
  return static_cast<double>(noise % 8 == 0 ? 2000 + noise % 6001 : 300 + noise % 401);
}

inline std::vector<std::string> trial_list(const RunReport& report) {
  std::vector<std::string> list;
  list.reserve(report.trials.size());
  for (const RunReport::Trial& trial : report.trials) {
    list.push_back(to_string(trial.config) + to_string(trial.outcome.status));
  }
  return list;
}

inline const Config& winner_of(const RunReport& report) { return report.standings.at(0).config; }

// As `tune` sends it.
inline wire::ToCoordinator::Submit submission(const Problem& problem, const std::string& strategy,
                                              uint64_t budget, uint64_t seed = 1) {
  wire::ToCoordinator::Submit submit;
  *submit.mutable_problem() = to_wire(problem);
  *submit.mutable_search()->add_devices() = to_wire(small_gpu());
  submit.mutable_search()->set_strategy(strategy);
  submit.mutable_search()->set_seed(seed);
  submit.mutable_search()->set_window(8);
  submit.mutable_budget()->set_trials(budget);
  submit.mutable_budget()->set_compile_limit_s(60);
  submit.mutable_budget()->set_launch_limit_s(10);
  return submit;
}

// As `submit` sends it, for the devices that it names.
inline wire::ToCoordinator::Submit as_order(wire::ToCoordinator::Submit submit, int priority = 0) {
  submit.mutable_order()->set_priority(priority);
  submit.mutable_budget()->set_submission(hash_of(submit.SerializeAsString()));
  return submit;
}

inline void tell(Core& core, const std::string& peer, wire::Member::Role role, wire::ToCoordinator message,
                 double now) {
  wire::Member member;
  member.set_role(role);
  message.set_protocol(kProtocolVersion);
  core.receive(peer, member, message.SerializeAsString(), now);
}

// The real core with a pretended network, workers and client, and a clock of its own. The seed chooses how
// long each task takes; which messages are lost, late or doubled; which workers are cut off; which processes
// die; and which commits fail, before or after they were written.
class Simulation {
 public:
  using Behaviour = std::function<Outcome(const Config&, const wire::Task&)>;
  struct Worker {
    Descriptor device = small_gpu();
    // What it makes of the true answer.
    std::function<void(const wire::Task&, wire::Answer&)> distort;
    bool is_mortal = true;  // it may die, or be cut off, by chance

    std::string name;
    std::string peer;
    uint64_t lease = 0;
    bool has_trial = false;
    wire::Answer answer;
    double done_at = 0;
    double heartbeat_at = 0;
    uint32_t lookahead = 0;
    double cut_off_until = 0;
    SimulatedCompilers compilers;
    double leased_at = 0;
    double lease_compile_ms = 0;
  };

  // `trouble` is the chance of each kind of fault of a message. Processes fail more seldom.
  Simulation(Behaviour behaviour, size_t workers = 1, uint64_t seed = 0, double trouble = 0)
      : device(std::move(behaviour)), fleet(workers), random_(seed), trouble_(trouble) {
    for (size_t i = 0; i < workers; ++i)
      fleet[i].lookahead = static_cast<uint32_t>((seed >> i) % 2 * (seed % 7));
  }

  Behaviour device;
  Behaviour sanitizer = nothing_found;
  Compiling compiling;
  // Returns how long a task takes beside its compile, where that is not left to chance.
  std::function<double(const wire::Task&)> seconds_of;
  std::deque<Worker> fleet;
  MemoryStore store;
  wire::Progress last;
  size_t measured = 0;  // first-stage tasks begun, but for checks of workers
  size_t max_in_flight = 0;
  // The leases whose workers were told that the result is on disk. A trial's timing begins at its lease's id.
  std::set<int64_t> acknowledged;
  std::map<std::string, size_t> faults;

  // Submits to a new coordinator, and returns the first run's report at the end. Where it names one device,
  // all workers have that.
  RunReport run(const wire::ToCoordinator::Submit& submit) {
    *submission_.mutable_submit() = submit;
    last.Clear();
    core_.reset();
    in_transit_.clear();
    for (Worker& worker : fleet) {
      if (submit.search().devices_size() == 1) worker.device = from_wire(submit.search().devices(0));
    }
    for (const double give_up_at = now_ + 20'000; last.state() != wire::Progress::FINISHED; tick()) {
      if (now_ > give_up_at) throw std::runtime_error("the campaign does not end");
      if (last.state() == wire::Progress::BAD_INPUT) throw InputError(last.error());
      wire::ToCoordinator look;
      look.set_watch(true);
      if (submit.has_order()) {
        look.mutable_status()->set_campaign(last.campaign());
        look.mutable_status()->set_submission(submit.budget().submission());
      }
      post("client", std::exchange(must_submit_, false) ? submission_ : look);
    }
    return read_report(store, last.runs(0));
  }

  // A submitter's request, which no fault touches.
  wire::FromCoordinator ask(const wire::ToCoordinator& request) {
    for (reply_.Clear(); reply_.kind_case() == wire::FromCoordinator::KIND_NOT_SET || reply_.has_heard();
         tick()) {
      if (core_) tell(*core_, "asker", wire::Member::SUBMITTER, request, now_);
    }
    return reply_;
  }

  void pass(double seconds) {
    for (const double until = now_ + seconds; now_ < until;) tick();
  }
  [[nodiscard]] double now() const { return now_; }
  void restart_coordinator() { core_.reset(); }

 private:
  bool happens(const char* fault, double weight) {
    const bool does = random_.unit() < weight * trouble_;
    if (does) ++faults[fault];
    return does;
  }

  void tick() {
    now_ += 0.1;
    for (Worker& worker : fleet) act(worker);
    if (core_ && happens("coordinator killed", 0.05)) {
      core_.reset();
      core_returns_at_ = now_ + 3 * random_.unit();
    }
    commits_in_step_ = 0;
    store.fate_of_a_commit = [this] {
      ++commits_in_step_;
      if (happens("commit refused", 0.05)) return MemoryStore::Fate::kRefused;
      return happens("commit unanswered", 0.05) ? MemoryStore::Fate::kWrittenButUnanswered
                                                : MemoryStore::Fate::kWritten;
    };
    try {
      if (!core_ && now_ >= core_returns_at_) core_.emplace(store, ++births_ << 32, true);
      while (!in_transit_.empty() && in_transit_.begin()->first <= now_)
        in_transit_.extract(in_transit_.begin()).mapped()();
      for (Outbox::Envelope& sent : core_ ? core_->step(now_).messages : std::vector<Outbox::Envelope>()) {
        if (sent.peer == "asker") reply_ = sent.message;
        transmit([this, sent] { deliver(sent.peer, sent.message); });
      }
    } catch (const StoreError&) {
      core_.reset();
    }
    ensure(commits_in_step_ <= 1, "the core commits at most once a step");
    max_in_flight = std::max<size_t>(max_in_flight, std::ranges::count_if(fleet, [](const Worker& w) {
                                       return w.lease != 0 && w.has_trial;
                                     }));
  }

  void transmit(const std::function<void()>& arrive) {
    for (int copies = happens("lost", 1) ? 0 : (happens("doubled", 1) ? 2 : 1); copies > 0; --copies) {
      const double delay = happens("late", 1) ? 3 * Core::kSilenceSeconds * std::pow(random_.unit(), 3) : 0;
      in_transit_.emplace(now_ + delay, arrive);
    }
  }

  void post(const std::string& peer, const wire::ToCoordinator& message) {
    transmit([this, peer, message] {
      if (core_)
        tell(*core_, peer, peer == "client" ? wire::Member::SUBMITTER : wire::Member::WORKER, message, now_);
    });
  }

  // As the agent does: a heartbeat each second, and with it any result that is not yet released.
  void act(Worker& worker) {
    if (worker.peer.empty() || (worker.is_mortal && happens("worker killed", 0.03))) {
      worker.peer = "worker " + std::to_string(++births_);
      worker.lease = 0;
      worker.compilers.set({});
      if (worker.name.empty()) worker.name = "machine " + std::to_string(births_);
    }
    if (worker.is_mortal && happens("partition", 0.02))
      worker.cut_off_until = now_ + 2 * Core::kSilenceSeconds * random_.unit();
    if (now_ < worker.cut_off_until) return;
    const double lease_ms = 1000 * (now_ - worker.leased_at);
    const bool is_compiling = worker.lease != 0 && lease_ms < worker.lease_compile_ms;
    const bool beats = worker.compilers.work(now_, compiling) || is_compiling || now_ >= worker.heartbeat_at;
    wire::ToCoordinator message;
    if (beats) {
      worker.heartbeat_at = now_ + 1;
      *message.mutable_heartbeat()->mutable_device() = to_wire(worker.device);
      message.mutable_heartbeat()->set_name(worker.name);
      message.mutable_heartbeat()->set_lease(worker.lease);
      message.mutable_heartbeat()->set_lookahead(worker.lookahead);
      message.mutable_heartbeat()->set_machine(worker.name);
      message.mutable_heartbeat()->set_lease_compiled_ms(is_compiling ? lease_ms : 0);
      worker.compilers.report(*message.mutable_heartbeat());
      post(worker.peer, message);
    }
    if (worker.lease == 0 || now_ < worker.done_at || (!beats && worker.done_at == 0)) return;
    worker.done_at = 0;
    message.mutable_result()->set_lease(worker.lease);
    *message.mutable_result()->mutable_answer() = worker.answer;
    post(worker.peer, message);
  }

  wire::Answer answer_to(const wire::FromCoordinator::Lease& lease) {
    const wire::Task& task = lease.task();
    wire::Answer answer;
    for (int i = 0; i < task.configs_size(); ++i) {
      Outcome outcome =
          (task.kind() == wire::Task::SANITIZE ? sanitizer : device)(config_from(task.configs(i)), task);
      if (task.kind() == wire::Task::MEASURE) {
        if (!outcome.timed) outcome.timed = Period{.from_us = static_cast<int64_t>(lease.id())};
        outcome.compile_ms = compiling.milliseconds(config_from(task.configs(i)));
      }
      if (!outcome.ok()) answer.Clear();
      *answer.add_outcomes() = to_wire(outcome);
      if (outcome.ok()) continue;
      answer.set_failed_config(i);
      break;
    }
    return answer;
  }

  void deliver(const std::string& peer, const wire::FromCoordinator& message) {
    if (message.has_refusal()) throw std::logic_error(message.refusal());
    if (peer == "client") {
      if (message.has_bad_input()) throw InputError(message.bad_input());
      if (message.has_progress() && last.state() != wire::Progress::FINISHED) last = message.progress();
      must_submit_ = message.has_submit_first();
    }
    const auto worker = std::ranges::find(fleet, peer, &Worker::peer);
    if (worker == fleet.end() || now_ < worker->cut_off_until) return;
    if (message.has_release() && message.release() == worker->lease) {
      if (message.stored() && worker->has_trial) acknowledged.insert(static_cast<int64_t>(worker->lease));
      worker->lease = 0;
    }
    if (message.has_builds()) worker->compilers.set(message.builds());
    if (message.has_lease() && message.lease().id() != worker->lease) {
      worker->lease = message.lease().id();
      const wire::Task& task = message.lease().task();
      worker->leased_at = now_;
      worker->lease_compile_ms =
          task.kind() == wire::Task::MEASURE
              ? worker->compilers.compile_on_device(config_from(task.configs(0)), compiling)
              : 0;
      worker->done_at =
          now_ + worker->lease_compile_ms / 1000 + (seconds_of ? seconds_of(task) : random_.unit());
      const bool checks_worker = task.has_cutoff_ms() && task.cutoff_ms() == 0;
      worker->has_trial = task.kind() == wire::Task::MEASURE && !checks_worker;
      measured += worker->has_trial ? 1 : 0;
      worker->answer = answer_to(message.lease());
      if (worker->distort) worker->distort(task, worker->answer);
    }
  }

  Random random_;
  double trouble_;
  wire::ToCoordinator submission_;
  bool must_submit_ = false;
  wire::FromCoordinator reply_;
  std::multimap<double, std::function<void()>> in_transit_;
  std::optional<Core> core_;
  size_t commits_in_step_ = 0;  // including while the core is made, and while it receives messages
  double core_returns_at_ = 0;
  uint64_t births_ = 0;
  double now_ = 1000;
};

}  // namespace tunefarm::test
