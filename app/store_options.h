#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace tunefarm::app {

// The options that say where the store and the coordinator are.
struct StoreOptions {
  std::optional<std::string> data_dir;
  std::optional<std::string> redis_url;
  std::optional<std::string> invitation;

  // Returns --data-dir, or else the folder tunefarm in the XDG data folder.
  [[nodiscard]] std::filesystem::path data_folder() const;
  // Returns whether the options mean the data folder's private store. They do unless they, or the folder's
  // last coordinator, named a Redis server.
  [[nodiscard]] bool is_private() const;
};

}  // namespace tunefarm::app
