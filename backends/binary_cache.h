#pragma once

#include <functional>
#include <optional>
#include <string>

namespace tunefarm {

// Keeps compiled code from one process to the next. A key is a hash of all that decides the binary. A cache
// that fails only costs the time of a build, so it reports no errors of its own.
class BinaryCache {
 public:
  virtual ~BinaryCache() = default;

  // Returns the binary that is cached under the key, without waiting for a process that is making it.
  [[nodiscard]] virtual std::optional<std::string> find(const std::string& key) const = 0;
  // Returns the cached binary, or else calls `make` and caches its result. If another process is making the
  // same binary, this waits for it. Nothing is cached if `make` throws.
  virtual std::string find_or_make(const std::string& key, const std::function<std::string()>& make) = 0;
};

}  // namespace tunefarm
