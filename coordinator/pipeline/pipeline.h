#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/pipeline/joint_search.h"

namespace tunefarm {

// A campaign's work on one device class. At each size it makes these runs, one after another:
//   recheck       if asked for, times the stored leaders again. The search follows only if they have moved.
//   search        tries the configurations that the joint search of all sizes proposes for this one.
//   review        once all sizes are searched, races this size's leaders against the stored winner and the
//                 other sizes' leaders.
//   cross-device  once the other device classes have finished, measures their leaders here.
// If a finalist proves wrong at another size, the pipeline starts over without it. Each run has its own log,
// so starting over repeats no work.
class Pipeline {
 public:
  Pipeline(const CampaignContext& campaign, const Descriptor& device);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  [[nodiscard]] const std::string& device_class() const { return shared_.device_class; }
  // Whether its profiles and portfolio are stored.
  [[nodiscard]] bool has_finished() const;
  // Whether the cross-device runs are over too, or were skipped.
  [[nodiscard]] bool has_ended() const { return phase_ == Phase::kEnded; }
  // Whether the result at some size is still open.
  [[nodiscard]] bool has_open_size() const;
  // Returns the number of sizes that ended with an error.
  [[nodiscard]] size_t failed_sizes() const;
  // Returns whether take_job() may have a job.
  [[nodiscard]] bool has_work() const;
  [[nodiscard]] size_t leases() const;
  [[nodiscard]] std::vector<wire::Progress::Run> progress() const;

  void update_budgets();
  // Returns to the first phase. Rechecks in progress continue, and so do searches if no size has ended its
  // own; all else is made anew from its log.
  void start_over();
  // Makes one of the runs that are due, and does not advance it. Returns false if there is none.
  bool prepare_a_run() { return start_a_run() != nullptr; }
  // Does a bounded amount of the work that needs no worker. Returns true if more of it is left.
  bool advance(bool others_have_finished);

  std::optional<RunJob> take_job(const WorkerTraits& worker);
  // See BuildBoard.
  std::shared_ptr<Build> take_build(const WorkerTraits& worker, bool is_idle);
  [[nodiscard]] size_t builds() const { return builds_.running(); }
  // Adds the seconds of its compilers.
  void add_effort_to(wire::Effort& effort) const;
  // `run` must be one of its own.
  void complete(const Run& run, const Job& job, const JobResult& result, const std::string& worker);
  void distrust(const std::string& worker, const std::string& reason);

  double used_s = 0;  // the seconds of workers that it has used, for fair sharing

 private:
  // The phases follow in this order, each once every size is idle. There are two exceptions: start_over()
  // leads from any to kNew, and a class without workers goes from kFinished to kEnded.
  enum class Phase : uint8_t { kNew, kSearching, kReviewing, kFinished, kCrossDevice, kEnded };

  [[nodiscard]] bool are_all_idle() const;
  [[nodiscard]] bool is_decided(const SizeTuning& size) const;
  [[nodiscard]] CandidateList portfolio_pool() const;

  SizeTuning* start_a_run();
  void change_phase(Phase from, Phase to);
  bool enter_next_phase(bool others_have_finished);
  void begin_searches();
  bool begin_joint_search();
  bool advance_search();
  void end_search();
  void begin_reviews();
  void end_reviews();
  void begin_cross_device();
  void skip_cross_device();

  const CampaignContext& campaign_;
  PipelineContext shared_;
  std::vector<SizeTuning> sizes_;  // in the problem's order
  BuildBoard builds_{shared_, sizes_};
  std::optional<JointSearch> search_;         // once every size that will search has its run
  std::map<std::string, size_t> last_sizes_;  // of each worker's last job
  double compilers_offered_s_ = 0;            // by the joint searches that have ended
  Phase phase_ = Phase::kNew;
};

}  // namespace tunefarm
