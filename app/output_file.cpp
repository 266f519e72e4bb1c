#include "app/output_file.h"

#include <sys/stat.h>

#include <fstream>

#include "common/error.h"
#include "common/system.h"
#include "db/backup_file.h"

namespace tunefarm::app {

void write_output(const std::filesystem::path& path, const std::string& bytes) {
  if (is_backup(path))
    throw InputError(Place{path}, "it is a backup, so it is not replaced; name another file");
  if (const auto before = std::filesystem::status(path); !exists(before) || is_regular_file(before)) {
    const mode_t mask = umask(0);
    umask(mask);
    replace_file(std::filesystem::weakly_canonical(path), bytes);
    return permissions(path, exists(before) ? before.permissions() : std::filesystem::perms(0666 & ~mask));
  }
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  if (!file) throw_errno("cannot write " + path.string());
}

}  // namespace tunefarm::app
