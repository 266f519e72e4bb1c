#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "app/reporter.h"
#include "app/store_options.h"
#include "common/wire/connection.h"
#include "db/private_server.h"
#include "db/redis_store.h"
#include "db/snapshot_server.h"

namespace tunefarm::app {

// Opens the store that the options name. A private store's server runs at least as long as this object lives.
class StoreAccess {
 public:
  // With kRead, opening a private store writes nothing to its folder.
  enum class Use : uint8_t { kRead, kWrite };
  StoreAccess(const StoreOptions& options, const Reporter& reporter, Use use = Use::kWrite);

  [[nodiscard]] const RedisAddress& address() const { return address_; }
  [[nodiscard]] bool is_private() const { return server_ || snapshot_; }

 private:
  void open_for_reading(const std::filesystem::path& data_dir, const Reporter& reporter);
  void open_for_writing(const std::filesystem::path& data_dir);

  std::optional<PrivateServer> server_;
  std::optional<SnapshotServer> snapshot_;
  RedisAddress address_;
};

// Warns of each way in which an external Redis server could lose results.
void warn_unless_durable(const StoreAccess& access, const Reporter& reporter);

// Returns a function that looks up the coordinator: from --invitation, else through --redis, else from the
// invitation that the coordinator left in the data folder.
Connection::Source find_coordinator(const StoreOptions& options, wire::Member::Role role,
                                    const Reporter& reporter);

// Gives read access to the store: through the coordinator if --invitation is given, otherwise directly.
class ReadAccess {
 public:
  ReadAccess(const StoreOptions& options, const Reporter& reporter);

  [[nodiscard]] StoreReader& store() const { return *store_; }

 private:
  std::optional<StoreAccess> direct_;
  std::unique_ptr<StoreReader> store_;
};

}  // namespace tunefarm::app
