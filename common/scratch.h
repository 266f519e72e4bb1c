#pragma once

#include <filesystem>

#include "common/system.h"

namespace tunefarm {

// A private folder under DATA_DIR/scratch that is removed with this object. Those of killed processes are
// removed by the next one that is made.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& data_dir);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  File in_use_;
};

}  // namespace tunefarm
