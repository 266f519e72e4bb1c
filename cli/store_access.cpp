#include "cli/store_access.h"

#include <spdlog/spdlog.h>

#include <cstdlib>

#include "common/text.h"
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

StoreAccess::StoreAccess(const StoreFlags& flags) {
  constexpr size_t kMostUrlBytes = 1 << 16;
  std::string url = flags.redis_url;
  if (url.empty() && std::filesystem::exists(flags.remembered_url_path())) {
    url = trimmed(read_file(flags.remembered_url_path(), kMostUrlBytes));
  }
  address_ = url.empty() ? server_.emplace(flags.data_folder()).address() : RedisAddress::parse(url);
}

void warn_unless_durable(const StoreAccess& access) {
  if (access.is_private()) return;
  for (const std::string& warning : RedisStore(access.address()).durability_warnings()) {
    spdlog::warn("Redis at {} could lose results: {}", access.address().label, warning);
  }
}

Connection::Source find_coordinator(const StoreFlags& flags, wire::Member::Role role) {
  std::function<Invitation()> look = [path = flags.invitation] { return Invitation::read(path); };
  if (flags.invitation.empty() && !flags.redis_url.empty()) {
    look = [keyring = Keyring(flags.data_folder()), role, address = RedisAddress::parse(flags.redis_url)] {
      RedisStore store(address);
      return keyring.invitation(role, store);
    };
  } else if (flags.invitation.empty()) {
    look = [path = Keyring(flags.data_folder()).invitation_path(role)] { return Invitation::read(path); };
  }
  // What the user named must be right now; a coordinator of the data folder may still be starting.
  if (!(flags.invitation + flags.redis_url).empty()) look();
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
    store_ = std::make_unique<RedisStore>(direct_.emplace(flags).address());
  } else {
    store_ = std::make_unique<Client>(find_coordinator(flags, wire::Member::READER));
  }
}

}  // namespace tunefarm::cli
