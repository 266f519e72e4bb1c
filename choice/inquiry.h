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

// What a table of decisions is built for.
enum class Coverage : uint8_t {
  kAskedSize,  // the question's sizes and its device's limits
  kAnySize     // sizes and limits that only an exported header's caller will know
};

// A question applied to a catalog. It holds the tests that every step of the chain makes of a record or a
// configuration.
class Inquiry {
 public:
  // The catalog must outlive it. Throws InputError for an unknown size or limit.
  Inquiry(const Catalog& known, Question asked, Coverage covered = Coverage::kAskedSize);

  // Returns the same inquiry at other sizes, of which it takes those that the problem has.
  [[nodiscard]] Inquiry at(const Sizes& other_sizes) const;

  const Catalog& catalog;
  const Question question;
  const Coverage coverage;
  const Sizes sizes;        // the main size, with the question's changes
  const Descriptor device;  // with assumed limits if it reports none

  // Returns whether results from `other` may be used. Hardware's always may. What a replay or a simulated
  // device measured never answers for hardware, nor for each other.
  [[nodiscard]] bool admits(const Descriptor& other) const {
    return other.realm() == "real" || other.realm() == device.realm();
  }
  [[nodiscard]] bool is_same_model(const Descriptor& other) const;

  // Returns how the problem has changed since a record, which is a Profile, a Portfolio or Measurements.
  template <class Record>
  [[nodiscard]] std::vector<std::string> source_changes(const Record& record) const {
    return tunefarm::source_changes(catalog, record);
  }
  // Returns whether the record's device is admitted and, with `must_launch`, it is of the current source.
  template <class Record>
  [[nodiscard]] bool can_use(const Record& record) const {
    return admits(record.device) &&
           (!question.must_launch || (record.source_hash.exists() && source_changes(record).empty()));
  }
  // Returns how our device differs from another of the same model, or nothing if ours was only described.
  [[nodiscard]] std::vector<std::string> driver_changes(const Descriptor& other) const;

  // Returns whether the record is at the sizes that were asked for. A recording may name its sizes
  // differently from the source, so it need only match those that the question gives explicitly.
  template <class Record>
  [[nodiscard]] bool is_at_size(const Record& record) const {
    return !record.source_hash.exists() ? std::ranges::includes(record.sizes, question.size_changes)
                                        : record.sizes == sizes;
  }

  // Returns whether the entry is a failure that matters at this size. A timeout at a larger size does not.
  [[nodiscard]] bool counts_against(const Measurements& measured, const Measurements::Entry& entry) const;

  // Returns why the configuration cannot run on this device at this size, if it cannot. With
  // Coverage::kAnySize, only a reason that holds at every size and under any limits counts.
  [[nodiscard]] std::optional<std::string> why_unfit(const Config& config) const;
  // Returns why the configuration is known to be wrong, if it is. That rules it out, whatever it has passed.
  // See WrongResults.
  [[nodiscard]] std::optional<std::string> why_wrong(
      const Config& config, Match match, const SourceHash& earlier_source = SourceHash::none()) const;
  // Returns how the configuration failed on this model with the current source, if it did.
  [[nodiscard]] std::optional<std::string> failure_here(const Config& config) const;
  // Returns the config_key() of each configuration that failure_here() has a reason against.
  [[nodiscard]] std::vector<std::string> failed_here() const;
  // Returns whether the configuration fits, has not failed here, and is not known to be wrong for a device
  // that has no results of its own.
  [[nodiscard]] bool can_borrow(const Config& config) const;
  // Returns the configuration's time from the closest measurements that have one: by source, then device,
  // then size.
  [[nodiscard]] std::optional<Answer::Time> nearest_time(const Config& config) const;
  // Returns the measurements in which the configuration passed a finalist's checks on this model with the
  // current source. Those with the current driver come first.
  [[nodiscard]] std::vector<const Measurements*> checks_of(const Config& config) const;
  // Returns those of its checks that verified it with the current driver. At the size of such a proof,
  // failures to build or run at other sizes do not rule it out.
  [[nodiscard]] std::vector<const Measurements*> proofs_of(const Config& config) const;
  // Returns whether it has a proof at this size.
  [[nodiscard]] bool is_proven(const Config& config) const;
  // Returns whether its parameters are not those of the problem's source, as with a recording of another
  // kernel.
  [[nodiscard]] bool is_of_other_kernel(const Config& config) const;

 private:
  std::optional<Fit> fit_;
  WrongResults wrong_;
  std::map<std::string, std::string> failures_;  // the reasons for failure_here(), by config_key()
};

}  // namespace tunefarm
