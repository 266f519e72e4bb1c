#pragma once

#include <optional>

#include "db/files/inspection.h"
#include "db/redis.h"

namespace tunefarm {

// A temporary server that holds the intact parts of a private store in memory. It writes nothing to the
// store's folder, so it works on a full or read-only disk, and what is written to it is lost with this
// object. It must not outlive the thread that made it.
class SnapshotServer {
 public:
  // Starts the server and waits until it has loaded the files. Throws StoreUnusable if it cannot.
  explicit SnapshotServer(const store_files::Inspection& files);

  [[nodiscard]] const RedisAddress& address() const { return address_; }

 private:
  std::optional<Child> server_;
  File socket_;
  RedisAddress address_;
};

}  // namespace tunefarm
