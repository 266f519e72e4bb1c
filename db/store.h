#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/profile.h"
#include "common/wire/records.pb.h"

namespace tunefarm {

// Writes that reach the disk together or not at all. Most are pairs of an id and a record.
struct Batch {
  template <class Record>
  using ById = std::vector<std::pair<std::string, Record>>;

  ById<wire::Problem> problems;
  ById<wire::Campaign> campaigns;
  ById<std::string> fresh_tokens;             // by the campaign's identity
  ById<wire::Outcome> outcomes;               // by trial key or check key
  ById<wire::Run> runs;                       // by problem name
  ById<wire::LogEntry> log;                   // by run
  ById<wire::CurrentSource> current_sources;  // by problem name; one without a hash replaces none
  std::vector<Profile> profiles;
  std::vector<Profile> withdrawn_profiles;

  [[nodiscard]] bool empty() const {
    return problems.empty() && campaigns.empty() && fresh_tokens.empty() && outcomes.empty() &&
           runs.empty() && log.empty() && current_sources.empty() && profiles.empty() &&
           withdrawn_profiles.empty();
  }
};

// What the coordinator's core needs of the store. Every method may throw StoreError.
class Store {
 public:
  static constexpr uint64_t kWholeLog = INT64_MAX;

  virtual ~Store() = default;

  virtual std::optional<wire::Outcome> find_outcome(const std::string& key) = 0;
  // Empty for a campaign that was never started anew.
  virtual std::string fresh_token(const std::string& identity) = 0;
  virtual std::vector<wire::Run> runs_of(const std::string& name) = 0;
  virtual uint64_t log_length(const std::string& run) = 0;
  virtual void read_log(const std::string& run, uint64_t most_entries,
                        const std::function<void(const wire::LogEntry&)>& visit) = 0;
  virtual std::optional<Profile> find_profile(const std::string& name, const std::string& source_hash,
                                              const Descriptor& device, const Sizes& sizes) = 0;
  // Returns once the batch is on disk.
  virtual void commit(const Batch& batch) = 0;
};

}  // namespace tunefarm
