#pragma once

#include <string>
#include <vector>

#include "db/store.h"

namespace tunefarm {

// Encodes records as the writes that store them, as StoreReader decodes them. A subclass decides what becomes
// of the writes. `name` is always a problem's name.
class StoreWriter {
 public:
  virtual ~StoreWriter() = default;

  // Files are stored apart from their problem, by hash. Only those that `stored` lacks, or holds damaged, are
  // written.
  void put_problem(const std::string& hash, wire::Problem problem, StoreReader& stored);
  // A source without a hash replaces no other.
  void put_current_source(const std::string& name, const wire::CurrentSource& source);

  // Also stores the campaign's devices.
  void put_campaign(const std::string& id, const wire::Campaign& campaign);
  void list_order(const std::string& campaign);
  void unlist_order(const std::string& campaign);
  void put_fresh_token(const std::string& identity, const std::string& token);

  void put_run(const std::string& name, const wire::Run& run);
  void append_to_log(const std::string& run, const wire::LogEntry& entry);
  // `key` is a trial key or a check key.
  void put_outcome(const std::string& key, const wire::Outcome& outcome);
  void erase_outcome(const std::string& key);
  void put_leader(const std::string& name, const std::string& run, const wire::Leader& leader);
  void erase_leader(const std::string& name, const std::string& run);

  // A profile or a portfolio replaces that of its source, device class and sizes.
  void put_profile(const Profile& profile);
  void erase_profile(const Profile& profile);
  void put_portfolio(const Portfolio& portfolio);
  // A profile that is in the history already keeps its first record.
  void add_to_history(const wire::Retired& record);
  // A pin replaces that of its model and size.
  void put_pin(const Pin& pin);
  void erase_pin(const Pin& pin);
  // Starting points replace those of a file of the same name.
  void put_starting_points(const std::string& name, const wire::StartingPoints& points);

 private:
  virtual void add(Write write) = 0;

  void put(wire::Query::Collection collection, const std::string& name, const std::string& id,
           const google::protobuf::MessageLite& record);
  void erase(wire::Query::Collection collection, const std::string& name, const std::string& id);
};

// Returns the writes of a batch, for the store that `stored` reads.
std::vector<Write> writes_of(const Batch& batch, StoreReader& stored);

// Returns the history's record of a profile that stops holding at `now`, in Unix time.
wire::Retired retired_record(const Profile& profile, int64_t now, const std::string& reason);

// These return the ids under which records are stored, so they must never change.
std::string profile_id(const SourceHash& source_hash, const Descriptor& device, const Sizes& sizes);
std::string pin_id(const Pin& pin);
// Returns a problem's name without the suffix of its measuring method, such as "@energy".
std::string without_method(const std::string& name);

}  // namespace tunefarm
