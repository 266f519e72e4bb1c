#pragma once

#include "backends/sanitizing.h"
#include "worker/device.h"
#include "worker/phases.h"
#include "worker/runner/sanitize/suspect.h"

namespace tunefarm {

// Runs a variant on its device, in a runner that a tool starts and watches. That runner launches nothing
// but the variant's kernels, built with their lines, on buffers without guard zones. A tool need not pass on
// a socket, so the two runners speak through files in their working folder.
class WatchedRun final : public WatchableVariant {
 public:
  // The arguments must outlive it.
  WatchedRun(const Suspect& suspect, const DeviceSpec& device, PhaseReporter& phases)
      : suspect_(suspect), device_(device), phases_(phases) {}

  [[nodiscard]] const std::set<Hazard>& allowed_hazards() const override {
    return suspect_.problem().allowed_hazards;
  }
  [[nodiscard]] const Sizes& tuned() const override { return suspect_.tuned(); }
  [[nodiscard]] const std::vector<Sizes>& named_sizes() const override { return suspect_.named_sizes(); }
  [[nodiscard]] Sizes small_size(double min_elements) const override;
  [[nodiscard]] bool answers_for(const Sizes& sizes) const override { return suspect_.answers_for(sizes); }
  [[nodiscard]] double bytes_at(const Sizes& sizes) const override { return suspect_.amount_at(sizes).bytes; }
  [[nodiscard]] Ending run_under(std::vector<std::string> tool, const std::vector<Sizes>& sizes) override;

  // These two are the watched runner's side.
  static bool is_this_process();
  [[noreturn]] static void perform();

 private:
  const Suspect& suspect_;
  const DeviceSpec& device_;
  PhaseReporter& phases_;
};

}  // namespace tunefarm
