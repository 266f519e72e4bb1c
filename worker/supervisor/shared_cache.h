#pragma once

#include "backends/binary_files.h"
#include "worker/channel.h"

namespace tunefarm {

// One runner's access to a folder of cached binaries or reference outputs. The runner names an entry only by
// its hash, and can write only the one that it has claimed.
class SharedCache {
 public:
  // Without a folder, every entry is missing and nothing is kept.
  explicit SharedCache(std::optional<std::filesystem::path> folder) : folder_(std::move(folder)) {}

  // Shares entries only with caches of the same scope. A runner computes its keys itself, so one that a
  // problem's code has taken over could otherwise read or forge any other problem's.
  void set_scope(std::string hash) { scope_ = std::move(hash); }

  // Returns a copy of the entry, if it exists. A request that claims the entry first waits for any other
  // claimant, and keeps the claim if the entry is still missing. Throws std::runtime_error if the key is no
  // hash.
  Attachment fetch(const RunnerRequest::Fetch& request, const std::stop_token& stop);
  // Ends the claim, if there is one. Any `contents` become the claimed entry.
  void end_claim(const Attachment& contents);

 private:
  std::optional<std::filesystem::path> folder_;
  std::optional<std::string> scope_;
  std::optional<BinaryClaim> claim_;
};

}  // namespace tunefarm
