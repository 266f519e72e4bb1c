#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "common/wire/connection.h"
#include "db/private_server.h"
#include "db/redis_store.h"

namespace tunefarm::cli {

struct StoreFlags {
  std::string data_dir;
  std::string redis_url;
  std::string invitation;

  // --data-dir, or tunefarm in the XDG data folder.
  [[nodiscard]] std::filesystem::path data_folder() const;
  // Holds the --redis of the folder's last coordinator, which the folder's other commands then use too.
  [[nodiscard]] std::filesystem::path remembered_url_path() const {
    return data_folder() / "keys" / "redis.url";
  }
  // Empty where there is none.
  [[nodiscard]] std::string remembered_url() const;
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

// Logs how an outside server could lose results.
void warn_unless_durable(const StoreAccess& access);

// The way to the coordinator: by --invitation, else through --redis, else by what it left in the data folder.
Connection::Source find_coordinator(const StoreFlags& flags, wire::Member::Role role);

// The store to read from: through the coordinator with --invitation, else directly.
class ReadAccess {
 public:
  explicit ReadAccess(const StoreFlags& flags);

  [[nodiscard]] StoreReader& store() const { return *store_; }

 private:
  std::optional<StoreAccess> direct_;
  std::unique_ptr<StoreReader> store_;
};

}  // namespace tunefarm::cli
