#pragma once

#include <optional>
#include <string>

#include "coordinator/run/shared_checks.h"
#include "coordinator/run/trial_source.h"

namespace tunefarm {

// The store's outcomes, as one run sees them. Each is kept under the hash of all that decides it, so that no
// campaign measures or checks again what another has.
class OutcomeCache {
 public:
  OutcomeCache(const RunSetup& setup, const Config& baseline, Context& context, const TrialSource& source,
               const RunLog& results, const Budget& budget);

  // Returns the key of a trial's measurement, and that of its check at every size.
  [[nodiscard]] std::string trial_key(size_t trial) const;
  [[nodiscard]] std::string check_key(size_t trial) const;

  [[nodiscard]] std::optional<Outcome> find(const std::string& key) const;
  // Likewise, but returns nothing where this run must obtain the outcome for itself.
  [[nodiscard]] std::optional<Outcome> find_reusable(const std::string& key) const;
  void put(const std::string& key, const Outcome& outcome);
  // Erases the trial's measurement, its check and its sanitizer's outcome, as `worker` is not trusted.
  void erase_all_of(size_t trial, const std::string& worker);
  SharedChecks& shared() { return shared_; }

  // These keep a sanitizer's outcome. That none could run is kept only for this campaign, as a later one may
  // find a sanitizer installed.
  [[nodiscard]] std::optional<Outcome> find_sanitizing(size_t trial) const;
  void put_sanitizing(size_t trial, const Outcome& outcome);

  // Returns whether the outcome was cut short by a limit that no longer applies.
  [[nodiscard]] bool ended_too_soon(const Outcome& outcome) const;
  // Until a command has passed, its failures may come from a tool that the workers lacked, and that may have
  // been installed since.
  [[nodiscard]] bool may_lack_tools() const {
    return setup_.problem.runs_programs() && results_.passes() == 0;
  }

 private:
  enum class KeptFor : uint8_t { kAllCampaigns, kThisCampaign };

  [[nodiscard]] std::string key_at(const Sizes& sizes, const Config& config) const;
  [[nodiscard]] std::string sanitizing_key(size_t trial, KeptFor whom) const;

  const RunSetup& setup_;
  std::optional<std::string> reference_config_;  // the config_key() of a default that is the reference
  Context& context_;
  const TrialSource& source_;
  const RunLog& results_;
  const Budget& budget_;
  SharedChecks shared_{setup_, context_};
};

// Returns the sizes at which a finalist with this configuration is checked. Throws InputError.
std::vector<Sizes> sizes_to_check(const RunSetup& setup, const Config& config);

}  // namespace tunefarm
