#include "worker/sandbox/file_rules.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/system.h"

namespace tunefarm {
namespace {

// These are newer than the kernel's headers in Debian 12.
constexpr uint64_t kTruncate = 1U << 14;
constexpr uint64_t kResolveUnixSocket = 1U << 16;
constexpr uint64_t kScopeAbstractSockets = 1U << 0;
constexpr uint64_t kScopeSignals = 1U << 1;
struct RulesetAttributes {
  uint64_t handled_access_fs;
  uint64_t handled_access_net;
  uint64_t scoped;
};

constexpr uint64_t kRead =
    LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR | LANDLOCK_ACCESS_FS_EXECUTE;
constexpr uint64_t kChange = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate;
constexpr uint64_t kOfFiles = kChange | LANDLOCK_ACCESS_FS_EXECUTE | kResolveUnixSocket;

uint64_t rights_known_to(unsigned version) {
  return (2 * LANDLOCK_ACCESS_FS_REFER - 1) | (version >= kLandlockWithTruncating ? kTruncate : 0) |
         (version >= kLandlockWithUnixSockets ? kResolveUnixSocket : 0);
}

class Ruleset {
 public:
  explicit Ruleset(unsigned version) : known_(rights_known_to(version)) {
    const RulesetAttributes attributes{
        .handled_access_fs = known_,
        .scoped = version >= kLandlockWithScopes ? kScopeAbstractSockets | kScopeSignals : 0};
    rules_ = File(static_cast<int>(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0)));
    if (rules_.fd() < 0) throw_errno("cannot make Landlock's rules");
  }

  void allow(const google::protobuf::RepeatedPtrField<std::string>& paths, uint64_t rights) const {
    for (const std::string& path : paths) {
      const File opened(open(path.c_str(), O_PATH | O_CLOEXEC));
      struct stat status {};
      if (fstat(opened.fd(), &status) != 0) continue;
      const landlock_path_beneath_attr rule{
          .allowed_access = rights & known_ & (S_ISDIR(status.st_mode) ? known_ : kOfFiles),
          .parent_fd = opened.fd()};
      if (syscall(SYS_landlock_add_rule, rules_.fd(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0)
        throw_errno("cannot let the runner use " + path);
    }
  }

  void enforce() const {
    if (syscall(SYS_landlock_restrict_self, rules_.fd(), 0) != 0)
      throw_errno("cannot enforce Landlock's rules");
  }

 private:
  uint64_t known_;
  File rules_;
};

}  // namespace

void restrict_files(const Confinement& confinement) {
  // A rule lapses when the kernel forgets a folder of /proc, which it does not while that is open.
  static const File own_process("/proc/self/task", O_PATH);

  const Ruleset rules(confinement.landlock_version());
  rules.allow(confinement.readable(), kRead);
  rules.allow(confinement.listable(), LANDLOCK_ACCESS_FS_READ_DIR);
  rules.allow(confinement.changeable(), kChange | LANDLOCK_ACCESS_FS_READ_DIR);
  rules.allow(confinement.unlisted(), kChange | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE);
  rules.allow(confinement.writable(),
              ~uint64_t{LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK});
  rules.enforce();
}

}  // namespace tunefarm
