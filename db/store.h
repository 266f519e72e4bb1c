#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/profile.h"
#include "common/wire/messages.pb.h"

namespace tunefarm {

// Redis or the coordinator cannot be reached, or refused a command. A write may or may not have happened.
class StoreError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A store error that waiting does not fix. The message says what does.
class StoreUnusable : public StoreError {
 public:
  using StoreError::StoreError;
};

// The files of a private store are not what was written.
class StoreDamaged : public StoreUnusable {
 public:
  using StoreUnusable::StoreUnusable;
};

// Reads the store's records, from Redis or through a coordinator. Every method may throw StoreError, and
// those that decode throw MalformedRecord for a damaged record. `name` is always a problem's name.
class StoreReader {
 public:
  static constexpr uint64_t kWholeLog = INT64_MAX;
  static constexpr uint32_t kLogPage = 500;

  virtual ~StoreReader() = default;

  // Whether the query asks for a part that its collection has, and of a bounded size.
  static bool is_valid(const wire::Query& query);
  // Returns the stored bytes, which the methods below decode. The query must be valid.
  virtual std::vector<std::string> fetch(const wire::Query& query) = 0;

  std::optional<wire::Outcome> find_outcome(const std::string& key);
  // Returns the token of the latest --fresh with this campaign identity, if there was one.
  std::optional<std::string> fresh_token(const std::string& identity);
  std::vector<wire::Run> runs_of(const std::string& name);
  std::optional<wire::Run> find_run(const std::string& name, const std::string& id);
  uint64_t log_length(const std::string& run);
  // Visits the run's log entries from `from` up to, but not including, `end`. Stops early where the log ends.
  void read_log(const std::string& run, uint64_t end, const std::function<void(const wire::LogEntry&)>& visit,
                uint64_t from = 0);

  std::optional<Profile> find_profile(const std::string& name, const SourceHash& source_hash,
                                      const Descriptor& device, const Sizes& sizes);
  // Returns the profiles of every source, device class and size, newest first.
  std::vector<Profile> profiles_of(const std::string& name);
  // Returns the fastest trial of each unfinished run, newest first.
  std::vector<wire::Leader> leaders_of(const std::string& name);
  // These return the retired profiles and the portfolios, newest first.
  std::vector<wire::Retired> history_of(const std::string& name);
  std::vector<Portfolio> portfolios_of(const std::string& name);
  std::vector<Pin> pins_of(const std::string& name);
  // Returns the imported starting points, by their files' names. All measuring methods of a problem share
  // them.
  std::vector<wire::StartingPoints> starting_points_of(const std::string& name);
  std::vector<std::string> problem_names();
  std::optional<wire::CurrentSource> current_source(const std::string& name);

  std::optional<wire::Campaign> find_campaign(const std::string& id);
  // Returns the ids of all campaigns, sorted.
  std::vector<std::string> campaign_ids();
  // Returns the ids of the campaigns that were submitted to the fleet and are open or ended recently.
  std::vector<std::string> listed_orders();
  // Returns the problem without the contents of its files.
  std::optional<wire::Problem> find_problem_record(const std::string& hash);
  // Returns the problem with the contents of its files, except those of data files if `with_data` is false.
  // Returns nothing if a file is missing, and throws MalformedRecord if one does not match its hash.
  std::optional<wire::Problem> find_problem(const std::string& hash, bool with_data = true);

 protected:
  std::optional<std::string> find(wire::Query::Collection collection, const std::string& name,
                                  const std::string& id);
};

// Records that a command stores together or not at all. The coordinator uses a Transaction instead.
struct Batch {
  template <class Record>
  using ById = std::vector<std::pair<std::string, Record>>;

  ById<wire::Problem> problems;
  ById<std::string> fresh_tokens;              // by the campaign's identity
  ById<wire::Run> runs;                        // by problem name
  ById<wire::LogEntry> log;                    // by run
  ById<wire::CurrentSource> current_sources;   // by problem name; one without a hash replaces none
  ById<wire::StartingPoints> starting_points;  // by problem name; each replaces those of its file
  std::vector<Profile> profiles;
  std::vector<Profile> withdrawn_profiles;
  std::vector<wire::Retired> history;
  std::vector<Portfolio> portfolios;  // each replaces that of its source, device class and sizes
  std::vector<Pin> pins;              // each replaces that of its model and size
  std::vector<Pin> withdrawn_pins;

  // Adds the profile to the history. It does not withdraw the profile.
  void retire(const Profile& profile, int64_t now, const std::string& reason);
};

// One change to the stored bytes.
struct Write {
  enum class Kind : uint8_t { kPut, kPutIfAbsent, kErase, kAppend };
  Kind kind;
  wire::Query::Collection collection;
  std::string name;   // of the problem or run, for collections that each has of its own
  std::string id;     // unused by kAppend
  std::string bytes;  // unused by kErase
};

// A store that can also be written.
class Store : public StoreReader {
 public:
  // These write atomically, and return once the writes are on disk.
  virtual void apply(const std::vector<Write>& writes) = 0;
  void commit(const Batch& batch);
};

// Parses stored bytes into `record`. Throws MalformedRecord if they are damaged.
void parse_record(const std::string& bytes, google::protobuf::MessageLite& record);

template <class Record>
Record parse_record(const std::string& bytes) {
  Record record;
  parse_record(bytes, record);
  return record;
}

}  // namespace tunefarm
