#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tunefarm {

// Returns the 128-bit XXH3 hash, as 32 hexadecimal digits.
std::string hash_of(std::string_view bytes);

// Hashes a sequence of fields. Stored keys are made with it, so its encoding never changes.
class Hasher {
 public:
  Hasher& add(std::string_view text);
  Hasher& add_integer(int64_t number) { return add(std::to_string(number)); }
  Hasher& add_double(double number);

  [[nodiscard]] std::string hex() const { return hash_of(fields_); }
  [[nodiscard]] uint64_t seed() const;

 private:
  std::string fields_;
};

}  // namespace tunefarm
