#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "coordinator/pipeline/build_board.h"
#include "search/sweep.h"

namespace tunefarm {

// Drives one Sweep for all the sizes of a pipeline that search. It gives them trials in turn, far enough
// ahead that no compiler or device need idle, and runs the clock of their time budget. The fleet decides only
// how far ahead trials are proposed, never which.
class JointSearch final : private Evidence {
 public:
  // Each of `sizes` must be running its search. They and the other arguments must outlive this.
  JointSearch(const PipelineContext& pipeline, std::vector<SizeTuning*> sizes, const BuildBoard& builds);

  // Proposes a bounded number of trials. Returns true if it should be called again at once.
  bool advance();
  // Starts or stops the clock. It must be called whenever a lease or a build may have begun or ended.
  void pace_clock();
  // Lets it go on under larger budgets. Every size must still be running its search.
  void reopen() { set_over(false); }

  [[nodiscard]] std::optional<size_t> window() const { return sweep_->window(); }
  // Returns the seconds of compilers that were at its disposal while its clock ran or it set up.
  [[nodiscard]] double compilers_offered_s() const { return compilers_offered_s_; }

 private:
  // How a size's turn ended: with a new trial, with a part of the work for one, with none as its budget or
  // space is spent, or not yet, as it needs a result or a worker first.
  enum class Step : uint8_t { kProposed, kThought, kPassed, kWaits };

  [[nodiscard]] const Observation* result_of(TrialId trial) const override;
  [[nodiscard]] double compiles_for_over_ms(TrialId trial) const override;

  template <class Condition>
  [[nodiscard]] bool is_so_of_any_run(const Condition& condition) const;
  template <class Action>
  void for_each_run(const Action& action) const;
  Step take_turn(size_t size);
  [[nodiscard]] bool has_enough_waiting() const;
  bool observe();
  void share_costs();
  bool stop_waiting_for(const Sweep::Wait& wait);
  void set_over(bool is_over);

  const PipelineContext& pipeline_;
  std::vector<SizeTuning*> sizes_;
  const BuildBoard& builds_;
  std::vector<std::weak_ptr<Run>> runs_;  // one expires where its size fails, or once the search is over
  std::vector<std::shared_ptr<const Space>> spaces_;
  std::optional<Sweep> sweep_;

  size_t next_size_ = 0;
  bool is_over_ = false;
  size_t compilers_ = 0;  // at its disposal since `paced_at_`
  double paced_at_ = 0;
  double compilers_offered_s_ = 0;
};

}  // namespace tunefarm
