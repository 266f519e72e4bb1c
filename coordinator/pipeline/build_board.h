#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "coordinator/pipeline/build.h"
#include "coordinator/pipeline/size_tuning.h"

namespace tunefarm {

// Knows which programs a pipeline's waiting trials need, which are being compiled, and on which machines each
// is ready. A worker with compilers is leased only trials that are ready on its machine, so its device never
// waits for a slow compile. None of this is stored: a binary that is missing after all is compiled again.
class BuildBoard {
 public:
  // Both arguments must outlive it.
  BuildBoard(const PipelineContext& pipeline, std::vector<SizeTuning>& sizes)
      : pipeline_(pipeline), sizes_(sizes) {}

  // Takes in the builds that have ended, and fails the trials whose programs do not compile.
  void collect();
  // Works out which programs need a build, and cancels the builds that no trial needs any more. Returns
  // true if collect() has trials to fail.
  bool plan();

  // Returns whether the worker should be leased this waiting trial now.
  [[nodiscard]] bool is_ready(Run& run, size_t trial, const WorkerTraits& worker) const;
  // Notes that a worker has been leased a trial, and so will have its program.
  void note_lease(Run& run, size_t trial, const WorkerTraits& worker);

  // Returns the next build for the worker's compilers, or null. A worker with nothing else to do may get a
  // program that waits for a busy machine, so that it can measure it too.
  std::shared_ptr<Build> take_build(const WorkerTraits& worker, bool is_idle);
  [[nodiscard]] size_t running() const { return running_.size(); }
  // Returns for how long an open trial's program has been compiling, here or on its device's runner.
  [[nodiscard]] double compiled_ms(Run& run, size_t trial) const;

  // Returns the seconds that compilers have spent on its builds.
  [[nodiscard]] double busy_s() const { return busy_s_; }

 private:
  struct Program {
    std::set<std::string> machines;  // on which it is ready
    size_t time_outs = 0;
    std::shared_ptr<const Build> failed;  // the build whose failure is that of all its trials
  };
  // A program, and the first of the waiting trials that need it.
  struct Need {
    std::string program;
    std::weak_ptr<Run> run;
    size_t trial;
  };

  void take_in(const std::string& key, const std::shared_ptr<Build>& build);
  void fail_trials_of_failed_programs();
  [[nodiscard]] bool is_ready_somewhere(const Program& program) const;
  [[nodiscard]] bool is_ready_on(const std::string& key, const std::string& machine) const;
  std::shared_ptr<Build> begin(const Need& need, const WorkerTraits& worker);

  const PipelineContext& pipeline_;
  std::vector<SizeTuning>& sizes_;
  std::unordered_map<std::string, Program> programs_;      // by program_key()
  std::map<std::string, std::shared_ptr<Build>> running_;  // likewise
  bool has_failed_program_ = false;
  bool has_leased_ = false;
  // As of the last plan(), and the earliest trials first:
  std::deque<Need> unbuilt_;
  std::vector<Need> built_;
  double busy_s_ = 0;
};

}  // namespace tunefarm
