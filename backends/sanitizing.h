#pragma once

#include <set>

#include "common/text.h"
#include "common/trial.h"

// The outcomes of sanitizing a variant, and the interface of a sanitizer that a back end brings.
namespace tunefarm {

// Returns the outcome of a sanitizer that found nothing. `how` names the tool and the size.
inline Outcome sanitized(std::string how) {
  return {.sanitizing = Sanitizing{.has_run = true, .remark = std::move(how)}};
}

// Returns the outcome of a sanitizer that could not run. It keeps only the first line of the reason, as that
// is shown in one.
inline Outcome unsanitized(const std::string& why) {
  constexpr size_t kMaxBytes = 300;
  return {.sanitizing = Sanitizing{.has_run = false,
                                   .remark = printable(why.substr(0, std::min(why.find('\n'), kMaxBytes)))}};
}

// Returns the wrong result for what a tool has found.
Outcome finding_of(const std::string& tool, const Sizes& sizes, Hazard hazard, const std::string& lines);
// Returns " at n=256", or no text for a problem without sizes.
std::string at_sizes(const Sizes& sizes);

// A variant that a runner offers to a DeviceSanitizer, with the sizes at which it can be run.
class WatchableVariant {
 public:
  struct Ending {
    Sizes last_sizes;                    // the last at which it was started, or the first if it never was
    std::optional<std::string> trouble;  // why it did not run to its end
  };

  virtual ~WatchableVariant() = default;

  [[nodiscard]] virtual const std::set<Hazard>& allowed_hazards() const = 0;
  [[nodiscard]] virtual const Sizes& tuned() const = 0;
  // Returns the tuned size and those of `verify.sizes`.
  [[nodiscard]] virtual const std::vector<Sizes>& named_sizes() const = 0;
  // Returns the smallest size that can stand in for the tuned one, and has at least `min_elements`.
  [[nodiscard]] virtual Sizes small_size(double min_elements) const = 0;
  // Returns whether the variant claims to be right at the size.
  [[nodiscard]] virtual bool answers_for(const Sizes& sizes) const = 0;
  [[nodiscard]] virtual double bytes_at(const Sizes& sizes) const = 0;

  // Takes the device, and launches the variant at each size in turn, in a process that the `tool`'s command
  // line starts. Throws std::system_error if the tool cannot be started.
  [[nodiscard]] virtual Ending run_under(std::vector<std::string> tool, const std::vector<Sizes>& sizes) = 0;
};

// A tool that watches a variant as it runs on its real device.
class DeviceSanitizer {
 public:
  virtual ~DeviceSanitizer() = default;

  // Returns whether this machine has the tool. It loads no driver.
  [[nodiscard]] virtual bool is_installed() const = 0;
  // Returns the compiler options that a variant needs, so that a finding can name its lines.
  [[nodiscard]] virtual std::string compiler_options() const = 0;
  // Returns a wrong result with its hazard, or else an outcome that says whether the tool has run.
  [[nodiscard]] virtual Outcome sanitize(WatchableVariant& variant) const = 0;
};

}  // namespace tunefarm
