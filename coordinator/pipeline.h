#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/cross_table.h"
#include "coordinator/exclusions.h"

namespace tunefarm {

// A campaign's work on one device class. At each size it makes these runs, one after another:
//   recheck       if asked for, times the stored leaders again. The search follows only if they have moved.
//   search        tries the configurations that the strategy proposes.
//   review        once all sizes are searched, races this size's leaders against the stored winner and the
//                 other sizes' leaders.
//   cross-device  once the other device classes have finished, measures their leaders here.
// If a finalist proves wrong at another size, the pipeline starts over without it. Each run has its own log,
// so starting over repeats no work. A run is made when its turn comes and dropped when it ends, because
// making one takes time and keeping one takes memory.
class Pipeline {
 public:
  // What the pipelines of a campaign share. It must outlive them.
  struct CampaignContext {
    const std::string& id;
    const wire::Campaign& record;
    const Problem& problem;
    Context& context;
    const WorkerPool& workers;
    std::function<std::vector<wire::Budget>()> budgets;  // of one run
  };
  Pipeline(const CampaignContext& campaign, Descriptor device);

  [[nodiscard]] const std::string& device_class() const { return device_class_; }
  // Whether its profiles and portfolio are stored.
  [[nodiscard]] bool has_finished() const { return phase_ >= Phase::kFinished; }
  // Whether the cross-device runs are over too, or were skipped.
  [[nodiscard]] bool has_ended() const { return phase_ == Phase::kEnded; }
  // Returns the number of sizes that ended with an error.
  [[nodiscard]] size_t mistakes() const;
  [[nodiscard]] size_t leases() const;
  [[nodiscard]] std::vector<wire::Progress::Run> progress() const;

  void update_budgets();
  // Returns to the first phase. Rechecks and searches in progress continue; the other sizes are reset.
  void start_over();
  // Makes one of the runs that are due. Returns false if there is none.
  bool prepare_a_run();
  // Does a bounded amount of the work that needs no worker. Returns true if more of it is left.
  bool advance(bool others_have_finished);

  // Returns whether take_job() may have a job.
  bool prepare_work();
  std::optional<std::pair<Job, std::weak_ptr<Run>>> take_job(const std::string& worker, size_t lookahead);
  void complete(const std::shared_ptr<Run>& run, const Job& job, const wire::Answer& answer,
                const std::string& worker);
  void distrust(const std::string& worker, const std::string& reason);

  double used_s = 0;  // the seconds of workers that it has used, for fair sharing

 private:
  enum class Phase : uint8_t { kNew, kSearching, kReviewing, kFinished, kCrossDevice, kEnded };
  // The kind of a size's current run. All values but kIdle match those of RunKind.
  enum class Stage : uint8_t { kRecheck, kSearch, kReview, kCrossDevice, kIdle };
  // The state of one of the problem's sizes.
  struct Slot {
    Sizes sizes;
    Stage stage = Stage::kIdle;
    CandidateList candidates;  // for the run of that stage
    std::shared_ptr<Run> run;
    wire::Progress::Run shown;                   // the combined progress of the ended stages
    CandidateList leaders;                       // this campaign's own, fastest first
    std::optional<Profile::Candidate> baseline;  // set if the search has raced the baseline
    std::vector<Config> racers;                  // of all its races so far
    int64_t raced_at = 0;                        // the Unix time of the last run's race
    bool needs_review = false;
  };

  [[nodiscard]] std::string run_id(const Slot& slot, Stage stage) const;
  [[nodiscard]] bool makes_portfolio() const;
  [[nodiscard]] CandidateList pool();
  template <class Action>
  void with_run(Slot& slot, const Action& action);
  void make_run(Slot& slot);
  [[nodiscard]] std::optional<Profile> stored_profile(const Slot& slot) const;
  [[nodiscard]] bool is_outdated(const Run& review, const Slot& slot) const;
  [[nodiscard]] bool has_reviewed(const Slot& slot) const;

  bool enter_next_phase(bool others_have_finished);
  void begin_searches();
  void begin_reviews();
  void end_reviews();
  void begin_cross_device();

  void end_recheck(Slot& slot);
  void end_search(Slot& slot);
  void end_review(Slot& slot);
  static void end_cross_device(Slot& slot);

  const CampaignContext& campaign_;
  Descriptor device_;
  std::string device_class_;
  std::vector<Slot> slots_;
  Phase phase_ = Phase::kNew;
  std::optional<CrossTable> table_;
  Exclusions excluded_;
};

}  // namespace tunefarm
