#pragma once

#include <cmath>

#include "backends/cuda/tuning/sensors.h"
#include "backends/cuda/tuning/stopwatch.h"

namespace tunefarm::cuda {

// A variant that is loaded on the GPU and bound to its buffers, ready to be run and timed.
class Launches final : public Executable {
 public:
  // What it is measured with.
  struct Instruments {
    const Tools& tools;
    Stopwatch& stopwatch;
    const Sensors& sensors;
  };

  Launches(const Instruments& instruments, const Plan& plan, std::shared_ptr<const Program> program,
           std::vector<Binding> bindings);
  Launches(const Launches&) = delete;
  Launches& operator=(const Launches&) = delete;
  ~Launches() override;

  double run_one(size_t launch, const std::function<void()>& on_start) override;
  double run_all() override;
  double time(const std::function<void()>& restore) override;
  double measure(const std::string& metric, const BeforeRun& prepare) override;

 private:
  double watts(const BeforeRun& prepare);
  [[nodiscard]] bool needs_restoring() const;
  void set_constants() const { program_->set_constants(plan_, bindings_, instruments_.tools.stream()); }

  Instruments instruments_;
  const Plan& plan_;
  std::shared_ptr<const Program> program_;
  std::vector<Binding> bindings_;
  std::vector<Call> calls_;
  bool has_run_ = false;
  double latest_ms_ = INFINITY;
};

}  // namespace tunefarm::cuda
