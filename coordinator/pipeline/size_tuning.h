#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/pipeline/pipeline_context.h"
#include "coordinator/pipeline/run_slot.h"
#include "coordinator/pipeline/size_report.h"

namespace tunefarm {

// A job, with the run that wants its result.
struct RunJob {
  Job job;
  std::weak_ptr<Run> run;
};

// A pipeline's work at one of the problem's sizes. The pipeline says which run is next; this chooses the
// run's candidates, drives it, and stores what it finds. An error in a run ends this size alone.
class SizeTuning {
 public:
  // `index` is that of the size among the problem's.
  SizeTuning(PipelineContext& pipeline, size_t index);

  [[nodiscard]] const Sizes& sizes() const { return campaign_.problem.sizes[index_]; }
  [[nodiscard]] const SizeFindings& findings() const { return findings_; }
  [[nodiscard]] bool is_idle() const { return slot_.state() == RunSlot::State::kEmpty; }
  [[nodiscard]] bool has_run_due() const { return slot_.state() == RunSlot::State::kDue; }
  [[nodiscard]] bool is_running(RunKind kind) const { return is_running() && slot_.kind() == kind; }
  // Returns null unless a run is going on.
  [[nodiscard]] std::shared_ptr<Run> run() const { return is_running() ? slot_.run() : nullptr; }
  [[nodiscard]] bool owns(const Run& run) const { return is_running() && slot_.run().get() == &run; }
  [[nodiscard]] bool has_work() const { return is_running() && slot_.run()->has_work(); }
  [[nodiscard]] size_t leases() const { return is_running() ? slot_.run()->leases() : 0; }
  // Returns its progress, but for the fields that say how far the pipeline has got.
  [[nodiscard]] wire::Progress::Run progress() const;

  // These make a run due. The size must be idle, and must have had no error.
  void schedule_search();
  // Schedules a search instead if there are no stored leaders to time again.
  void schedule_recheck(const std::vector<Profile>& profiles, const std::vector<Pin>& pins);
  // `suspects` are configurations to check again. Does nothing if the size needs no review.
  void schedule_review(std::vector<Config> suspects);
  // Does nothing unless the size has a winner, and other device classes have other leaders.
  void schedule_cross_device(const std::vector<Profile>& profiles);

  // Makes the run that is due.
  void start_run();
  void cancel_run() { slot_.clear(); }
  // Forgets all that it has found, unless a recheck or a search is going on.
  void start_over();
  void add_note(std::optional<std::string> note) { report_.add_note(std::move(note)); }

  // Performs an action on the run, if there is one. An error in it ends this size.
  void with_run(const std::function<void(Run&)>& action);
  // These pass on to the run, if there is one; see Run.
  void update_budgets();
  bool advance();
  std::optional<RunJob> take_job(const WorkerTraits& worker, const TrialDispatcher::Filter& is_ready);
  void complete(const Job& job, const JobResult& result, const std::string& worker);
  void distrust(const std::string& worker, const std::string& reason);

 private:
  [[nodiscard]] bool is_running() const { return slot_.state() == RunSlot::State::kRunning; }
  [[nodiscard]] bool is_in_main_run() const;
  [[nodiscard]] std::string id_of(RunKind kind) const;
  [[nodiscard]] bool has_log(RunKind kind) const;
  [[nodiscard]] std::optional<Profile> stored_profile() const;
  [[nodiscard]] RunSetup setup_of_due_run() const;
  [[nodiscard]] bool is_outdated(const Run& review) const;

  void schedule(RunKind kind, CandidateList candidates = {});
  template <class Action>
  void drive(const Action& action);
  void fail(const std::string& error);

  void end_run();
  void end_recheck(const Run& run);
  void end_search(const Run& run);
  void end_review(const Run& run);
  void end_cross_device(const Run& run);
  void keep_main_run(const Run& run);
  bool publish_main_run(const Run& run);

  PipelineContext& pipeline_;
  const CampaignContext& campaign_;
  size_t index_;
  RunSlot slot_;
  SizeFindings findings_;
  SizeReport report_;
};

}  // namespace tunefarm
