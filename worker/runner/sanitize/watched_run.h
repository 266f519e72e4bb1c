#pragma once

#include "worker/device.h"
#include "worker/runner/sanitize/suspect.h"

namespace tunefarm {

// A run of a variant on its device, in a runner that a tool starts and watches. That runner launches nothing
// but the variant's kernels, built with their lines, on buffers without guard zones. A tool need not pass on
// a socket, so the two runners speak through files in their working folder.
class WatchedRun {
 public:
  // Runs the variant at each size in turn, under the `tool`'s command line, and waits for at most `limit_s`.
  // The caller holds the device. Throws std::system_error if the tool cannot be started.
  WatchedRun(std::vector<std::string> tool, const Suspect& suspect, const DeviceSpec& device,
             const std::vector<Sizes>& sizes, double limit_s);

  // Returns the last size at which it was started, or the first size if it never was.
  [[nodiscard]] const Sizes& last_sizes() const { return last_sizes_; }
  // Returns why it did not run to its end, if it did not.
  [[nodiscard]] const std::optional<std::string>& trouble() const { return trouble_; }

  // These two are the watched runner's side.
  static bool is_this_process();
  [[noreturn]] static void perform();

 private:
  Sizes last_sizes_;
  std::optional<std::string> trouble_;
};

}  // namespace tunefarm
