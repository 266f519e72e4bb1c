#include "app/store_options.h"

#include <cstdlib>

#include "common/error.h"
#include "coordinator/keyring.h"

namespace tunefarm::app {

std::filesystem::path StoreOptions::data_folder() const {
  if (data_dir) {
    std::error_code missing;
    if (std::filesystem::exists(*data_dir, missing) && !std::filesystem::is_directory(*data_dir)) {
      throw InputError(Place{"--data-dir"}, "'" + *data_dir + "' is not a folder");
    }
    return *data_dir;
  }
  if (const char* xdg = std::getenv("XDG_DATA_HOME"); xdg != nullptr && *xdg == '/') {
    return std::filesystem::path(xdg) / "tunefarm";
  }
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0') throw InputError("HOME is not set; give --data-dir");
  return std::filesystem::path(home) / ".local/share/tunefarm";
}

bool StoreOptions::is_private() const { return !redis_url && !Keyring(data_folder()).redis_url(); }

}  // namespace tunefarm::app
