#include "common/hash.h"

#include <fmt/format.h>
#include <xxhash.h>

namespace tunefarm {

std::string hash_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

Hasher& Hasher::add(std::string_view text) {
  fields_.append(std::to_string(text.size())).append(":").append(text);
  return *this;
}

Hasher& Hasher::add_double(double number) { return add(fmt::format("{:.17g}", number)); }

uint64_t Hasher::seed() const { return XXH3_64bits(fields_.data(), fields_.size()); }

}  // namespace tunefarm
