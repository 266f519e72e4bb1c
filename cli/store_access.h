#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "db/private_server.h"
#include "db/redis_store.h"

namespace tunefarm::cli {

struct StoreFlags {
  std::string data_dir;
  std::string redis_url;

  // --data-dir, or tunefarm in the XDG data folder.
  [[nodiscard]] std::filesystem::path data_folder() const;
};

// The store that the flags name. The private server runs at least as long as this object lives.
class StoreAccess {
 public:
  explicit StoreAccess(const StoreFlags& flags);

  [[nodiscard]] const RedisAddress& address() const { return address_; }
  [[nodiscard]] bool is_private() const { return server_.has_value(); }

 private:
  std::optional<PrivateServer> server_;
  RedisAddress address_;
};

}  // namespace tunefarm::cli
