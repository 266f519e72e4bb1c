#pragma once

#include <filesystem>

#include "common/wire/keys.h"
#include "db/redis_store.h"

namespace tunefarm {

// Holds a data folder's secret keys, and what its commands need to find its coordinator and its store. These
// are valid only in the folder where they were made: a copy makes its own keys, so that it cannot reach the
// original's lab.
class Keyring {
 public:
  explicit Keyring(const std::filesystem::path& data_dir)
      : folder_(std::filesystem::absolute(data_dir) / "keys") {}

  // Whether its files came from another folder, and have not been replaced yet.
  [[nodiscard]] bool is_copy() const { return origin() == Origin::kOtherFolder; }

  // Whether the folder has an invitation but no folder id, as the first release left it. Such files do not
  // tell a copy from its original.
  [[nodiscard]] bool is_of_first_release() const;
  // Call this when a coordinator starts. A folder of the first release gets new keys only then, so that a lab
  // which is still running is not cut off.
  void prepare_for_coordinator() const { make_own(/*distrusts_unknown=*/true); }

  // Returns the key pair that the store's coordinators share. If the store has none, it adopts the folder's.
  KeyPair coordinator_keys(RedisStore& store) const;
  // Returns the folder's key pair for a worker or a submitter, and adds it to the store's key list.
  KeyPair enrol(wire::Member::Role role, RedisStore& store) const;
  // Returns an invitation with the addresses of the store's coordinators, preceded by `first` if given.
  Invitation invitation(wire::Member::Role role, RedisStore& store,
                        const std::optional<std::string>& first = std::nullopt) const;

  // Saves an invitation from the folder's coordinator for the folder's other commands.
  void leave_invitation(wire::Member::Role role, const Invitation& invitation) const;
  // Returns the saved invitation, or nothing if no coordinator has run with this very folder. Throws
  // InputError if it is damaged.
  [[nodiscard]] std::optional<Invitation> left_invitation(wire::Member::Role role) const;

  // Returns the --redis of the folder's last coordinator, which its other commands use too. Returns nothing
  // if there was none, or if the folder is a copy.
  [[nodiscard]] std::optional<std::string> redis_url() const;
  void set_redis_url(const std::optional<std::string>& url) const;
  [[nodiscard]] std::filesystem::path redis_url_file() const { return folder_ / "redis.url"; }

  // Returns the token file for a dashboard that others can reach, and creates it if it is missing.
  [[nodiscard]] std::filesystem::path http_token_file() const;

 private:
  enum class Origin : uint8_t { kThisFolder, kOtherFolder, kUnknown };
  [[nodiscard]] Origin origin() const;
  // Removes whatever may lead to another folder's lab. It must run before any key is used or made.
  void make_own(bool distrusts_unknown = false) const;
  [[nodiscard]] std::filesystem::path file_of(wire::Member::Role role, const char* ending) const;

  std::filesystem::path folder_;
};

}  // namespace tunefarm
