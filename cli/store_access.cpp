#include "cli/store_access.h"

#include <cstdlib>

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

StoreAccess::StoreAccess(const StoreFlags& flags)
    : address_(flags.redis_url.empty() ? server_.emplace(flags.data_folder()).address()
                                       : RedisAddress::parse(flags.redis_url)) {}

}  // namespace tunefarm::cli
