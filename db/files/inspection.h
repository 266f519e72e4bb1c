#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/system.h"

namespace tunefarm::store_files {

// What the files of a private store hold, and what is wrong with them. Taking it writes nothing, and a server
// may be running.
struct Inspection {
  struct Range {
    uint64_t first;
    uint64_t end;
    std::string hash;  // where the seal has it
  };
  struct Part {
    std::filesystem::path path;
    File file;
    std::vector<Range> sound;  // whole transactions
  };

  // `folder` is the server's. Throws std::system_error.
  static Inspection of(const std::filesystem::path& folder);

  // Throws StoreDamaged, which says what is lost and how to go on, where there is damage.
  void require_sound() const;
  // What the user must know of a store that has no damage.
  [[nodiscard]] std::vector<std::string> warnings() const;

  std::filesystem::path folder;
  std::vector<Part> parts;          // in the order in which they are loaded; none for a new store
  std::vector<std::string> damage;  // a sentence for each place
  // The files are usable, but may lack their end. It is a sentence for the user.
  std::optional<std::string> doubt;
  bool waits_on_another_disk = false;  // after a `prune` that could not finish
  bool has_torn_end = false;           // the last part goes on after its sound ranges, as after a crash
  // The files are as release e5c1650 left them, which only some servers can open.
  bool needs_conversion = false;
  std::optional<std::string> dump_writer;  // the server whose own format the first part has
};

// Second names take no room, but do only for files that will be replaced, and not written to.
enum class Keeping : uint8_t { kSecondNames, kCopies };
// Keeps the folder's files in a new folder beside them, which is returned, so that they outlast a repair.
std::filesystem::path keep_evidence(const std::filesystem::path& folder,
                                    Keeping keeping = Keeping::kSecondNames);
// The folders that keep_evidence() has made.
std::vector<std::filesystem::path> kept_evidence(const std::filesystem::path& folder);

}  // namespace tunefarm::store_files
