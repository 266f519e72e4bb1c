#include "app/store_access.h"

#include <fmt/format.h>

#include <atomic>

#include "app/client.h"
#include "coordinator/keyring.h"

namespace tunefarm::app {
namespace {

// Returns a source that reads an invitation's file. Throws if the file is not valid now.
Connection::Source source_from_file(const std::string& path) {
  const Invitation first = Invitation::read(path);
  // A pipe can be read only once.
  if (!std::filesystem::is_regular_file(path)) return [first] { return Invitation(first); };
  return [path] { return Invitation::read(path); };
}

// Returns a source that asks a Redis server. Throws if that fails now.
Connection::Source source_from_store(const std::filesystem::path& data_dir, const std::string& redis_url,
                                     wire::Member::Role role) {
  Connection::Source look = [keyring = Keyring(data_dir), role, address = RedisAddress::parse(redis_url)] {
    RedisStore store(address);
    return keyring.invitation(role, store);
  };
  static_cast<void>(look().value());
  return look;
}

// Returns a source that reads the invitation which a coordinator left in the data folder. It need not be
// there yet, as the coordinator may still be starting.
Connection::Source source_from_data_folder(const std::filesystem::path& data_dir, wire::Member::Role role,
                                           const Reporter& reporter) {
  const Keyring keyring(data_dir);
  if (keyring.is_copy()) {
    reporter.warn(
        fmt::format("{} is a copy of another data folder, so it does not reach that one's coordinator",
                    data_dir.string()));
  }
  if (keyring.is_of_first_release()) {
    reporter.warn(
        fmt::format("the last coordinator of {} was of an earlier release; start this release's in its place",
                    data_dir.string()));
  }
  return [keyring, role] { return keyring.left_invitation(role); };
}

}  // namespace

StoreAccess::StoreAccess(const StoreOptions& options, const Reporter& reporter, Use use) {
  if (options.redis_url) {
    address_ = RedisAddress::parse(*options.redis_url);
    return;
  }
  const Keyring keyring(options.data_folder());
  if (const std::optional<std::string> url = keyring.redis_url()) {
    address_ = RedisAddress::parse(*url);
    address_.label += " (as " + keyring.redis_url_file().string() + " says)";
    return;
  }
  if (keyring.is_copy() && std::filesystem::exists(keyring.redis_url_file())) {
    reporter.warn(fmt::format(
        "{} is a copy of a data folder whose results are in another Redis server. A copy has a store of its "
        "own; give --redis to use that server",
        options.data_folder().string()));
  }
  if (use == Use::kRead) {
    open_for_reading(options.data_folder(), reporter);
  } else {
    open_for_writing(options.data_folder());
  }
}

void StoreAccess::open_for_reading(const std::filesystem::path& data_dir, const Reporter& reporter) {
  if (PrivateServer::is_running(data_dir) && PrivateServer::has_room(data_dir)) {
    address_ = server_.emplace(data_dir).address();
    return;
  }
  const auto files = store_files::Inspection::of(server_folder_in(data_dir));
  files.require_sound();
  for (const std::string& warning : files.warnings()) reporter.warn(warning);
  address_ = snapshot_.emplace(files).address();
}

// Opens the private store, and marks it as this folder's on the first connection that succeeds. That may be
// any connection, as a coordinator waits out a full disk.
void StoreAccess::open_for_writing(const std::filesystem::path& data_dir) {
  const RedisAddress plain = server_.emplace(data_dir).address();
  address_ = plain;
  address_.prepare = [plain, folder = FolderId::of(server_folder_in(data_dir)),
                      is_done = std::make_shared<std::atomic<bool>>(false)] {
    if (*is_done) return plain.prepare();
    RedisStore(plain).belong_to_folder(folder);
    *is_done = true;
  };
}

void warn_unless_durable(const StoreAccess& access, const Reporter& reporter) {
  if (access.is_private()) return;
  for (const std::string& warning : RedisStore(access.address()).durability_warnings()) {
    reporter.warn(fmt::format("Redis at {} could lose results: {}", access.address().label, warning));
  }
}

Connection::Source find_coordinator(const StoreOptions& options, wire::Member::Role role,
                                    const Reporter& reporter) {
  Connection::Source look;
  if (options.invitation) {
    look = source_from_file(*options.invitation);
  } else if (options.redis_url) {
    look = source_from_store(options.data_folder(), *options.redis_url, role);
  } else {
    look = source_from_data_folder(options.data_folder(), role, reporter);
  }
  return [look]() -> std::optional<Invitation> {
    try {
      return look();
    } catch (const std::runtime_error&) {
      return std::nullopt;
    }
  };
}

ReadAccess::ReadAccess(const StoreOptions& options, const Reporter& reporter) {
  if (options.invitation) {
    store_ = std::make_unique<Client>(find_coordinator(options, wire::Member::READER, reporter), reporter);
  } else {
    store_ =
        std::make_unique<RedisStore>(direct_.emplace(options, reporter, StoreAccess::Use::kRead).address());
  }
}

}  // namespace tunefarm::app
