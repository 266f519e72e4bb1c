#pragma once

#include <optional>
#include <string>

#include "coordinator/run/trial_source.h"

namespace tunefarm {

// These change whenever a check or a sanitizer's run becomes stricter, so that earlier ones are not reused.
inline constexpr const char* kCheckingMethod = "check 2";
inline constexpr const char* kSanitizingMethod = "sanitize 1";

// The checks and the sanitizers' runs that the sizes of a campaign share, so that a configuration which is a
// finalist at many sizes meets the derived sizes and the sanitizer once. They are kept among the store's
// outcomes, under keys of the campaign alone.
class SharedChecks {
 public:
  SharedChecks(const RunSetup& setup, Context& context) : setup_(setup), context_(context) {}

  // Returns what a full check on this host device has shown of the configuration, if the sizes that it covers
  // include the run's own. Its passed sizes include those that it was given.
  [[nodiscard]] std::optional<CheckRecord> find_check(const Config& config,
                                                      const std::string& host_device) const;
  void put_check(const Config& config, const std::string& host_device, CheckRecord check);

  // These keep a sanitizer's outcome for the sizes that are as awkward as the run's own, and that build and
  // launch the same kernels.
  [[nodiscard]] std::optional<Outcome> find_sanitizing(const Config& config) const;
  void put_sanitizing(const Config& config, const Outcome& outcome);

  // Erases what is known of the configuration from that host device.
  void erase(const Config& config, const std::string& host_device);

 private:
  [[nodiscard]] bool is_in_use() const;
  [[nodiscard]] std::optional<Outcome> find(const std::string& key) const;
  [[nodiscard]] std::string key_of(const char* kind, const Config& config, const std::string& detail) const;
  [[nodiscard]] std::string sanitizing_key(const Config& config) const;

  const RunSetup& setup_;
  Context& context_;
};

// Adds what a shared check has shown to a check that left out the derived sizes.
void complete_with(const CheckRecord& shared, CheckRecord& own);

}  // namespace tunefarm
