#include "worker/sandbox/file_rules.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/system.h"
#include "worker/sandbox/landlock.h"

namespace tunefarm {
namespace {

constexpr uint64_t kRead = landlock::kReadFile | landlock::kReadFolder | landlock::kExecute;
constexpr uint64_t kChange = landlock::kReadFile | landlock::kWriteFile | landlock::kTruncate;
constexpr uint64_t kOfFiles = kChange | landlock::kExecute | landlock::kResolveUnixSocket;

uint64_t rights_known_to(unsigned version) {
  return (2 * landlock::kRefer - 1) | (version >= kLandlockWithTruncating ? landlock::kTruncate : 0) |
         (version >= kLandlockWithUnixSockets ? landlock::kResolveUnixSocket : 0);
}

class Ruleset {
 public:
  explicit Ruleset(unsigned version) : known_(rights_known_to(version)) {
    const landlock::RulesetAttributes attributes{
        .handled_access_fs = known_,
        .scoped =
            version >= kLandlockWithScopes ? landlock::kScopeAbstractSockets | landlock::kScopeSignals : 0};
    rules_ = File(static_cast<int>(syscall(landlock::kCreateRuleset, &attributes, sizeof attributes, 0)));
    if (rules_.fd() < 0) throw_errno("cannot make Landlock's rules");
  }

  void allow(const google::protobuf::RepeatedPtrField<std::string>& paths, uint64_t rights) const {
    for (const std::string& path : paths) {
      const File opened(open(path.c_str(), O_PATH | O_CLOEXEC));
      struct stat status {};
      if (fstat(opened.fd(), &status) != 0) continue;
      const landlock::PathBeneath rule{
          .allowed_access = rights & known_ & (S_ISDIR(status.st_mode) ? known_ : kOfFiles),
          .parent_fd = opened.fd()};
      if (syscall(landlock::kAddRule, rules_.fd(), landlock::kRuleOfPathBeneath, &rule, 0) != 0)
        throw_errno("cannot let the runner use " + path);
    }
  }

  void enforce() const {
    if (syscall(landlock::kRestrictSelf, rules_.fd(), 0) != 0) throw_errno("cannot enforce Landlock's rules");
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
  rules.allow(confinement.listable(), landlock::kReadFolder);
  rules.allow(confinement.changeable(), kChange | landlock::kReadFolder);
  rules.allow(confinement.unlisted(), kChange | landlock::kMakeFile | landlock::kRemoveFile);
  rules.allow(confinement.writable(), ~(landlock::kMakeCharacterDevice | landlock::kMakeBlockDevice));
  rules.enforce();
}

}  // namespace tunefarm
