#pragma once

#include "worker/discovery.h"
#include "worker/executor.h"

namespace tunefarm::probe {

// One launch of a kernel of kernels.txt.
struct Experiment {
  Sizes macros;  // of which one chooses the kernel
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
  // The usual size of a group, or the most that the device takes.
  [[nodiscard]] int64_t group_items() const;
  [[nodiscard]] double launch_ms() const { return launch_ms_; }
  // Without the cost of a launch. Throws std::runtime_error where it fails.
  double time_ms(const Experiment& experiment);

 private:
  double whole_ms(const Experiment& experiment);

  ChosenDevice device_;
  Executor executor_;
  double launch_ms_;
};

}  // namespace tunefarm::probe
