#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/ownership.h"
#include "db/redis.h"
#include "db/store.h"

namespace tunefarm {

// The prefix of the names of the keys that a data folder holds for its own commands.
inline constexpr const char* kLocalMemberPrefix = "local ";

// Thrown when another coordinator has taken over as the leader.
class Deposed : public StoreError {
 public:
  Deposed() : StoreError("another coordinator took over") {}
};

// The store in Redis, under the keys of schema.h. Each object has its own connection and belongs to one
// thread. apply() is refused unless this object is the current leader: its epoch is a fencing token, so a
// deposed coordinator can write nothing.
class RedisStore final : public Store {
 public:
  // Throws StoreError where the server cannot be reached or holds a newer schema.
  explicit RedisStore(const RedisAddress& address);
  // Gives up the leadership.
  ~RedisStore() override;

  std::vector<std::string> fetch(const wire::Query& query) override;
  void apply(const std::vector<Write>& writes) override;
  // Commits without being the leader, as imports and pins do.
  void commit_unfenced(const Batch& batch);
  // Does the same, unless `run` already has a log. That makes an import idempotent.
  void commit_unless_logged(const std::string& run, const Batch& batch);

  // Returns the key list, indexed by public key. members_version() changes whenever the list does.
  std::map<std::string, wire::Member> members();
  std::string members_version();
  void add_member(const std::string& public_key, const wire::Member& member);
  void remove_member(const std::string& public_key);

  // Returns the secret key that all coordinators of the store share. If there is none, stores `proposal`.
  std::string coordinator_secret(const std::string& proposal);
  // Returns the addresses of the most recent coordinators, newest first.
  std::vector<std::string> coordinator_addresses();
  void add_coordinator_address(const std::string& address);

  // A store has one active coordinator, its leader. Leadership is a lease: it ends when the leader's process
  // is gone, or has not renewed it for kLeadershipSeconds. A service takes over from a `tune` at once.
  static constexpr int kLeadershipSeconds = 10;
  struct Claim {
    uint64_t epoch = 0;  // rises with each new leader; 0 if the claim failed
    wire::Contact holder;
  };
  // Tries to become the leader, without waiting. The result names the leader either way.
  Claim claim_leadership(const wire::Contact& contact);
  // Renews the leader's lease if a renewal is due; fetch() does so too. Throws Deposed.
  void renew_leadership();

  // Records that a private store is now opened in `folder`. If it was last opened in another, it forgets that
  // folder's local keys and coordinator addresses, so that a copy of a store is independent of the original.
  void belong_to_folder(const FolderId& folder);

  // Throws StoreError if the server refuses Lua scripts, which the store needs for its writes.
  void check_scripting();
  // Returns a phrase for each setting of the server that could lose acknowledged results.
  std::vector<std::string> durability_warnings();

 private:
  using Command = std::vector<std::string>;
  static std::vector<Command> commands_of(const std::vector<Write>& writes);
  void run_as_holder(const std::vector<Command>& commands);
  std::vector<Command> unfenced_commands_of(const Batch& batch);
  void run_script(std::string_view guard, const std::string& key, const std::vector<Command>& commands);
  void change_members(const Command& change);
  void show_presence();
  void keep_presence();

  Redis redis_;
  std::optional<Redis> presence_;  // subscribed to `channel_`, to show that this process is alive
  std::string channel_;
  wire::Contact contact_;
  uint64_t epoch_ = 0;
  double renewed_at_ = 0;
};

// Returns the coordinator that leads the store, or nothing if there is none or its process is gone.
std::optional<wire::Contact> active_coordinator(const RedisAddress& store);

}  // namespace tunefarm
