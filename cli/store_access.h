#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "common/wire/connection.h"
#include "db/private_server.h"
#include "db/redis_store.h"
#include "db/snapshot_server.h"

namespace tunefarm::cli {

struct StoreFlags {
  std::string data_dir;
  std::string redis_url;
  std::string invitation;

  // --data-dir, or tunefarm in the XDG data folder.
  [[nodiscard]] std::filesystem::path data_folder() const;
  // Whether they mean the data folder's own store: neither they nor its last coordinator named a server.
  [[nodiscard]] bool is_private() const;
};

// The store that the flags name. A private one is served at least as long as this object lives.
class StoreAccess {
 public:
  // To read a private store writes nothing to its folder.
  enum class Use : uint8_t { kRead, kWrite };
  explicit StoreAccess(const StoreFlags& flags, Use use = Use::kWrite);

  [[nodiscard]] const RedisAddress& address() const { return address_; }
  [[nodiscard]] bool is_private() const { return server_ || snapshot_; }

 private:
  void open_for_reading(const std::filesystem::path& data_dir);
  void open_for_writing(const std::filesystem::path& data_dir);

  std::optional<PrivateServer> server_;
  std::optional<SnapshotServer> snapshot_;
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
