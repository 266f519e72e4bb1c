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

std::string StoreFlags::remembered_url() const {
  constexpr size_t kMostUrlBytes = 1 << 16;
  if (!std::filesystem::exists(remembered_url_path())) return "";
  return std::string(trimmed(read_file(remembered_url_path(), kMostUrlBytes)));
}

StoreAccess::StoreAccess(const StoreFlags& flags) {
  const std::string url = flags.redis_url.empty() ? flags.remembered_url() : flags.redis_url;
  address_ = url.empty() ? server_.emplace(flags.data_folder()).address() : RedisAddress::parse(url);
  if (url != flags.redis_url) address_.label += " (as " + flags.remembered_url_path().string() + " says)";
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
  if (!(flags.invitation + flags.redis_url).empty()) {
    const Invitation first = look();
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
    store_ = std::make_unique<RedisStore>(direct_.emplace(flags).address());
  } else {
    store_ = std::make_unique<Client>(find_coordinator(flags, wire::Member::READER));
  }
}

}  // namespace tunefarm::cli
