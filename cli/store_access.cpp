#include "cli/store_access.h"

#include <spdlog/spdlog.h>

#include <atomic>
#include <cstdlib>

#include "coordinator/client.h"
#include "coordinator/keyring.h"

namespace tunefarm::cli {

std::filesystem::path StoreFlags::data_folder() const {
  if (!data_dir.empty()) {
    std::error_code missing;
    if (std::filesystem::exists(data_dir, missing) && !std::filesystem::is_directory(data_dir)) {
      throw InputError(Place{"--data-dir"}, "'" + data_dir + "' is not a folder");
    }
    return data_dir;
  }
  if (const char* xdg = std::getenv("XDG_DATA_HOME"); xdg != nullptr && *xdg == '/') {
    return std::filesystem::path(xdg) / "tunefarm";
  }
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0') throw InputError("HOME is not set; give --data-dir");
  return std::filesystem::path(home) / ".local/share/tunefarm";
}

bool StoreFlags::is_private() const {
  return redis_url.empty() && Keyring(data_folder()).redis_url().empty();
}

StoreAccess::StoreAccess(const StoreFlags& flags, Use use) {
  if (!flags.redis_url.empty()) {
    address_ = RedisAddress::parse(flags.redis_url);
    return;
  }
  const Keyring keyring(flags.data_folder());
  if (const std::string url = keyring.redis_url(); !url.empty()) {
    address_ = RedisAddress::parse(url);
    address_.label += " (as " + keyring.redis_url_file().string() + " says)";
    return;
  }
  if (keyring.is_copy() && std::filesystem::exists(keyring.redis_url_file())) {
    spdlog::warn(
        "{} is a copy of a data folder whose results are in another Redis server. A copy has a store of its "
        "own; give --redis to use that server",
        flags.data_folder().string());
  }
  if (use == Use::kRead) {
    open_for_reading(flags.data_folder());
  } else {
    open_for_writing(flags.data_folder());
  }
}

void StoreAccess::open_for_reading(const std::filesystem::path& data_dir) {
  if (PrivateServer::is_running(data_dir) && PrivateServer::has_room(data_dir)) {
    address_ = server_.emplace(data_dir).address();
    return;
  }
  const auto files = store_files::Inspection::of(server_folder_in(data_dir));
  files.require_sound();
  for (const std::string& warning : files.warnings()) spdlog::warn("{}", warning);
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

void warn_unless_durable(const StoreAccess& access) {
  if (access.is_private()) return;
  for (const std::string& warning : RedisStore(access.address()).durability_warnings()) {
    spdlog::warn("Redis at {} could lose results: {}", access.address().label, warning);
  }
}

Connection::Source find_coordinator(const StoreFlags& flags, wire::Member::Role role) {
  Connection::Source look = [path = flags.invitation] { return Invitation::read(path); };
  if (flags.invitation.empty() && !flags.redis_url.empty()) {
    look = [keyring = Keyring(flags.data_folder()), role, address = RedisAddress::parse(flags.redis_url)] {
      RedisStore store(address);
      return keyring.invitation(role, store);
    };
  } else if (flags.invitation.empty()) {
    const Keyring keyring(flags.data_folder());
    if (keyring.is_copy()) {
      spdlog::warn("{} is a copy of another data folder, so it does not reach that one's coordinator",
                   flags.data_folder().string());
    }
    if (keyring.is_of_first_release()) {
      spdlog::warn("the last coordinator of {} was of an earlier release; start this release's in its place",
                   flags.data_folder().string());
    }
    look = [keyring, role] { return keyring.left_invitation(role); };
  }

  // What the user named must be valid now, whereas the data folder's coordinator may still be starting.
  if (!(flags.invitation + flags.redis_url).empty()) {
    const Invitation first = look().value();
    // A pipe can be read only once.
    if (!flags.invitation.empty() && !std::filesystem::is_regular_file(flags.invitation)) {
      look = [first] { return Invitation(first); };
    }
  }

  return [look]() -> std::optional<Invitation> {
    try {
      return look();
    } catch (const std::runtime_error&) {
      return std::nullopt;
    }
  };
}

ReadAccess::ReadAccess(const StoreFlags& flags) {
  if (flags.invitation.empty()) {
    store_ = std::make_unique<RedisStore>(direct_.emplace(flags, StoreAccess::Use::kRead).address());
  } else {
    store_ = std::make_unique<Client>(find_coordinator(flags, wire::Member::READER));
  }
}

}  // namespace tunefarm::cli
