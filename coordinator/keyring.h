#pragma once

#include <filesystem>

#include "common/wire/keys.h"
#include "db/redis_store.h"

namespace tunefarm {

// A data folder's secret keys, and what its commands need to find its coordinator and its store. They hold
// only in the folder where they were made: a copy makes keys of its own, so it cannot reach the original's
// lab.
class Keyring {
 public:
  explicit Keyring(const std::filesystem::path& data_dir)
      : folder_(std::filesystem::absolute(data_dir) / "keys") {}

  // Whether its files came from another folder, and have not been replaced yet.
  [[nodiscard]] bool is_copy() const { return origin() == Origin::kOtherFolder; }

  // Whether its last coordinator was of release e5c1650, whose files do not tell a copy from its original.
  [[nodiscard]] bool is_of_first_release() const;
  // For a coordinator that starts. Such a folder gets new keys only now, so that a lab which still runs goes
  // on.
  void prepare_for_coordinator() const { make_own(/*distrusts_unknown=*/true); }

  // The key that the store's coordinators share. The folder's own becomes it where the store has none.
  KeyPair coordinator_keys(RedisStore& store) const;
  // The folder's key for a worker or a submitter, which is put on the store's key list.
  KeyPair enrol(wire::Member::Role role, RedisStore& store) const;
  // Names the store's coordinators, after `first` where that is given.
  Invitation invitation(wire::Member::Role role, RedisStore& store, const std::string& first = "") const;

  // The folder's coordinator leaves an invitation for the folder's other commands.
  void leave_invitation(wire::Member::Role role, const Invitation& invitation) const;
  // Nothing where no coordinator has run with this very folder. Throws InputError for a damaged one.
  [[nodiscard]] std::optional<Invitation> left_invitation(wire::Member::Role role) const;

  // The --redis of the folder's last coordinator, which its other commands use too; empty for none.
  [[nodiscard]] std::string redis_url() const;
  void set_redis_url(const std::string& url) const;
  [[nodiscard]] std::filesystem::path redis_url_file() const { return folder_ / "redis.url"; }

  // For a dashboard that others can reach. The file is made where there is none.
  [[nodiscard]] std::filesystem::path http_token_file() const;

 private:
  enum class Origin : uint8_t { kThisFolder, kOtherFolder, kUnknown };
  [[nodiscard]] Origin origin() const;
  // Drops what may lead to another folder's lab. It comes before any key is used or made.
  void make_own(bool distrusts_unknown = false) const;
  [[nodiscard]] std::filesystem::path file_of(wire::Member::Role role, const char* ending) const;

  std::filesystem::path folder_;
};

}  // namespace tunefarm
