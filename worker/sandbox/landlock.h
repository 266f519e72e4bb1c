#pragma once

// The kernel's interface to Landlock. The headers of RHEL 8 have none of it, and later ones only a part.

#include <cstdint>

namespace tunefarm::landlock {

// These system calls have the same numbers on all processors.
constexpr long kCreateRuleset = 444;
constexpr long kAddRule = 445;
constexpr long kRestrictSelf = 446;

constexpr unsigned kAskForVersion = 1U << 0;  // a flag of kCreateRuleset
constexpr int kRuleOfPathBeneath = 1;

// Rights to files.
constexpr uint64_t kExecute = 1U << 0;
constexpr uint64_t kWriteFile = 1U << 1;
constexpr uint64_t kReadFile = 1U << 2;
constexpr uint64_t kReadFolder = 1U << 3;
constexpr uint64_t kRemoveFile = 1U << 5;
constexpr uint64_t kMakeCharacterDevice = 1U << 6;
constexpr uint64_t kMakeFile = 1U << 8;
constexpr uint64_t kMakeBlockDevice = 1U << 11;
constexpr uint64_t kRefer = 1U << 13;
constexpr uint64_t kTruncate = 1U << 14;
constexpr uint64_t kResolveUnixSocket = 1U << 16;

constexpr uint64_t kScopeAbstractSockets = 1U << 0;
constexpr uint64_t kScopeSignals = 1U << 1;

struct RulesetAttributes {
  uint64_t handled_access_fs;
  uint64_t handled_access_net;
  uint64_t scoped;
};

struct [[gnu::packed]] PathBeneath {
  uint64_t allowed_access;
  int32_t parent_fd;
};

}  // namespace tunefarm::landlock
