#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/redis.h"
#include "db/store.h"

namespace tunefarm {

// The Redis schema; docs/store.md describes it. Each object has its own connection and belongs to one thread.
class RedisStore final : public Store {
 public:
  // Throws StoreError where the server cannot be reached or holds a newer schema.
  explicit RedisStore(const RedisAddress& address);
  // Gives up the seat.
  ~RedisStore() override;

  std::optional<wire::Outcome> find_outcome(const std::string& key) override;
  std::string fresh_token(const std::string& identity) override;
  std::vector<wire::Run> runs_of(const std::string& name) override;
  uint64_t log_length(const std::string& run) override;
  void read_log(const std::string& run, uint64_t most_entries,
                const std::function<void(const wire::LogEntry&)>& visit) override;
  std::optional<Profile> find_profile(const std::string& name, const std::string& source_hash,
                                      const Descriptor& device, const Sizes& sizes) override;
  // Refused unless this object holds the seat, so a deposed coordinator writes nothing.
  void commit(const Batch& batch) override;

  // For imports, which need no seat. Does nothing where that run already has a log.
  void commit_unless_logged(const std::string& run, const Batch& batch);

  std::vector<std::string> problem_names();
  std::optional<wire::CurrentSource> current_source(const std::string& name);
  // Of every source, device class and size; newest first.
  std::vector<Profile> profiles_of(const std::string& name);

  void add_member(const std::string& public_key, const wire::Member& member);
  std::optional<wire::Member> find_member(const std::string& public_key);

  // A store has one active coordinator: the one that holds its seat. The seat is free once its holder's
  // process is gone, or has not renewed it for kSeatSeconds.
  static constexpr int kSeatSeconds = 10;
  struct Claim {
    uint64_t epoch = 0;  // rises with each holder; 0 where another holds the seat
    wire::Contact holder;
  };
  Claim claim_seat(const wire::Contact& contact);
  // Throws StoreError where the seat was lost.
  void renew_seat();

  // How the server's settings could lose acknowledged results.
  std::vector<std::string> durability_warnings();

 private:
  using Write = std::vector<std::string>;
  std::vector<Write> writes_of(const Batch& batch);
  void write_as_holder(const std::vector<Write>& writes);
  void write(std::string_view guard, const std::string& key, const std::vector<Write>& writes);
  template <class Record>
  std::optional<Record> find_record(const std::string& key, const std::string& field);

  Redis redis_;
  std::optional<Redis> presence_;
  std::string channel_;
  wire::Contact contact_;
  uint64_t epoch_ = 0;
};

}  // namespace tunefarm
