#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "choice/chain.h"
#include "choice/freshness.h"
#include "choice/wrong_results.h"
#include "search/problem_space.h"

namespace tunefarm {

// A question as it bears on a catalog: what every step of the chain asks of a record or a configuration.
class Inquiry {
 public:
  // Both must outlive it. Throws InputError.
  Inquiry(const Catalog& known, const Question& asked);

  const Catalog& catalog;
  const Question& question;
  const Sizes sizes;
  const Descriptor device;  // with limits, whether it tells any or not

  // What a replay or simulated device measured never answers for hardware, nor for each other.
  [[nodiscard]] bool admits(const Descriptor& other) const {
    return other.realm() == "real" || other.realm() == device.realm();
  }
  [[nodiscard]] bool is_same_model(const Descriptor& other) const;

  // For a Profile, a Portfolio or Measurements.
  template <class Record>
  [[nodiscard]] std::vector<std::string> source_changes(const Record& record) const {
    return tunefarm::source_changes(catalog, record);
  }
  template <class Record>
  [[nodiscard]] bool can_use(const Record& record) const {
    return admits(record.device) &&
           (!question.must_launch || (!record.source_hash.empty() && source_changes(record).empty()));
  }
  // Between another device of the same model and ours.
  [[nodiscard]] std::vector<std::string> driver_changes(const Descriptor& other) const;

  // A recording may name its sizes otherwise than the source does, and is then at any that is left open.
  template <class Record>
  [[nodiscard]] bool is_at_size(const Record& record) const {
    return record.source_hash.empty() ? std::ranges::includes(record.sizes, question.size_changes)
                                      : record.sizes == sizes;
  }

  // Whether it is a failure that bears on this size. A time-out at a larger size does not.
  [[nodiscard]] bool counts_against(const Measurements& measured, const Measurements::Entry& entry) const;

  // No text where it can run here.
  [[nodiscard]] std::string why_unfit(const Config& config) const;
  // No text unless it is known to be wrong, which rules it out whatever it has passed. See WrongResults.
  [[nodiscard]] std::string why_wrong(const Config& config, Match match,
                                      const std::string& earlier_source = "") const;
  // Likewise; of its failures on this model with this source.
  [[nodiscard]] std::string failure_here(const Config& config) const;
  [[nodiscard]] std::optional<Answer::Time> nearest_time(const Config& config) const;
  // Where it has passed a finalist's checks on this model with this source; with today's driver first.
  [[nodiscard]] std::vector<const Measurements*> checks_of(const Config& config) const;
  // Whether it was verified at this very size, so that failures to build or run at others do not rule it out.
  [[nodiscard]] bool is_proven(const Config& config) const;
  // Whether it is of a recording whose parameters are not those of the problem's source.
  [[nodiscard]] bool is_of_other_kernel(const Config& config) const;

 private:
  std::optional<Fit> fit_;
  WrongResults wrong_;
  std::map<std::string, std::string> failures_;  // by config_key()
};

}  // namespace tunefarm
