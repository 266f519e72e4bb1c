#pragma once

#include "worker/supervisor/discovery.h"
#include "worker/supervisor/executor.h"

namespace tunefarm::probe {

// One launch of a kernel of kernels.txt.
struct Experiment {
  Sizes macros;  // one of them selects the kernel
  int64_t a = 0;
  int64_t b = 0;
  int64_t data_bytes = 4096;
  int64_t groups = 1;
  int64_t items = 1;
};

// Times experiments as trials of an ordinary problem, and so sees nothing of a device but times and limits.
class ProbeRunner {
 public:
  ProbeRunner(ChosenDevice device, const std::filesystem::path& data_dir);

  [[nodiscard]] const Descriptor& device() const { return device_.descriptor; }
  // Returns the usual work-group size, or the largest power of two that the device allows if that is less.
  [[nodiscard]] int64_t group_items() const;
  [[nodiscard]] double launch_ms() const { return launch_ms_; }
  // Returns the experiment's time, less the launch overhead. Throws std::runtime_error if it fails.
  double time_ms(const Experiment& experiment);

 private:
  double whole_ms(const Experiment& experiment);

  ChosenDevice device_;
  Executor executor_;
  double launch_ms_;
};

}  // namespace tunefarm::probe
