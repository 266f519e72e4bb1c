#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/system.h"

namespace tunefarm::store_files {

// What the files of a private store hold, and what is wrong with them. Inspecting writes nothing, and is safe
// while a server is running.
struct Inspection {
  struct Range {
    uint64_t first;
    uint64_t end;
    std::optional<std::string> hash;  // if the seal covers the range
  };
  struct Part {
    std::filesystem::path path;
    File file;
    std::vector<Range> sound;  // the intact byte ranges, each of whole transactions
  };

  // Inspects the files in a server's folder. Throws std::system_error.
  static Inspection of(const std::filesystem::path& folder);

  // Throws StoreDamaged if there is any damage. Its message says what is lost and how to recover.
  void require_sound() const;
  // Returns what the user must be told even if the store has no damage.
  [[nodiscard]] std::vector<std::string> warnings() const;

  std::filesystem::path folder;
  std::vector<Part> parts;          // in the order in which they are loaded; none for a new store
  std::vector<std::string> damage;  // a sentence for each place
  // A sentence for the user, set if the files are usable but may lack their end.
  std::optional<std::string> doubt;
  bool waits_on_another_disk = false;  // after a `prune` that could not finish
  bool has_torn_end = false;           // the last part goes on after its sound ranges, as after a crash
  // Whether the files are in a format of release e5c1650, which only some servers can open.
  bool needs_conversion = false;
  std::optional<std::string> dump_writer;  // if the first part is an RDB dump, the server that wrote it
};

// How keep_evidence() preserves files. kHardLinks makes hard links, which take no space, but are safe only
// for files that will be replaced and not written to.
enum class Keeping : uint8_t { kHardLinks, kCopies };
// Preserves the store's files in a new subfolder, so that they outlast a repair. Returns that subfolder.
std::filesystem::path keep_evidence(const std::filesystem::path& folder,
                                    Keeping keeping = Keeping::kHardLinks);
// Returns the folders that keep_evidence() has made, oldest first.
std::vector<std::filesystem::path> kept_evidence(const std::filesystem::path& folder);

}  // namespace tunefarm::store_files
