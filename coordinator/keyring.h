#pragma once

#include <filesystem>

#include "common/wire/keys.h"
#include "db/redis_store.h"

namespace tunefarm {

// A data folder's secret keys, and the invitations through which its commands find its coordinator.
class Keyring {
 public:
  explicit Keyring(const std::filesystem::path& data_dir)
      : folder_(std::filesystem::absolute(data_dir) / "keys") {}

  // The key that the store's coordinators share. The folder's own becomes it where the store has none.
  KeyPair coordinator_keys(RedisStore& store) const;
  // The folder's key for a worker or a submitter, which is put on the store's key list.
  KeyPair enrol(wire::Member::Role role, RedisStore& store) const;
  // Names the store's coordinators, after `first` where that is given.
  Invitation invitation(wire::Member::Role role, RedisStore& store, const std::string& first = "") const;
  // Where the folder's coordinator leaves it.
  [[nodiscard]] std::filesystem::path invitation_path(wire::Member::Role role) const;
  // For a dashboard that others can reach. The file is made where there is none.
  [[nodiscard]] std::filesystem::path http_token_file() const;

 private:
  std::filesystem::path folder_;
};

}  // namespace tunefarm
