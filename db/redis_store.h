#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/ownership.h"
#include "db/redis.h"
#include "db/store.h"

namespace tunefarm {

// Begins the names of the keys that a data folder has for its own commands.
inline constexpr const char* kLocalMemberPrefix = "local ";

// Another coordinator has taken the leadership.
class Deposed : public StoreError {
 public:
  Deposed() : StoreError("another coordinator took over") {}
};

// The store in Redis, under the keys of schema.h. Each object has its own connection and belongs to one
// thread. commit() is refused unless this object holds the leadership, so a deposed coordinator writes
// nothing.
class RedisStore final : public Store {
 public:
  // Throws StoreError where the server cannot be reached or holds a newer schema.
  explicit RedisStore(const RedisAddress& address);
  // Gives up the leadership.
  ~RedisStore() override;

  std::vector<std::string> fetch(const wire::Query& query) override;
  // For imports and pins, which need no leadership. Does nothing where `run`, which may be empty, has a log.
  void commit_unless_logged(const std::string& run, const Batch& batch);

  // The key list, by public key. Its version changes with it.
  std::map<std::string, wire::Member> members();
  std::string members_version();
  void add_member(const std::string& public_key, const wire::Member& member);
  void remove_member(const std::string& public_key);

  // The secret key that all coordinators of the store share; `proposal` becomes it where there is none.
  std::string coordinator_secret(const std::string& proposal);
  // The addresses of the coordinators that ran last, newest first.
  std::vector<std::string> coordinator_addresses();
  void add_coordinator_address(const std::string& address);

  // A store has one active coordinator: the one that holds its leadership. The leadership is free once its
  // holder's process is gone, or has not renewed it for kLeadershipSeconds. A service takes it from a `tune`
  // at once.
  static constexpr int kLeadershipSeconds = 10;
  struct Claim {
    uint64_t epoch = 0;  // rises with each holder; 0 where another holds the leadership
    wire::Contact holder;
  };
  Claim claim_leadership(const wire::Contact& contact);
  // Renews the leadership where that is due, as each read does too. Throws Deposed.
  void renew_leadership();

  // For a private store that is opened in this folder. Where it was last opened in another, it forgets that
  // folder's own keys and the addresses of its coordinators, so that a copy is a store of its own.
  void belong_to_folder(const FolderId& folder);

  // Throws StoreError where the server refuses scripts, through which all is written.
  void check_scripting();
  // How the server's settings could lose acknowledged results.
  std::vector<std::string> durability_warnings();

 private:
  using Command = std::vector<std::string>;
  void apply(const std::vector<Write>& writes) override;
  static std::vector<Command> commands_of(const std::vector<Write>& writes);
  void run_as_holder(const std::vector<Command>& commands);
  void run_script(std::string_view guard, const std::string& key, const std::vector<Command>& commands);
  void change_members(const Command& change);
  void show_presence();
  void keep_presence();

  Redis redis_;
  std::optional<Redis> presence_;
  std::string channel_;
  wire::Contact contact_;
  uint64_t epoch_ = 0;
  double renewed_at_ = 0;
};

// The holder of the store's leadership, if it lives.
std::optional<wire::Contact> active_coordinator(const RedisAddress& store);

}  // namespace tunefarm
