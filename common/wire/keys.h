#pragma once

#include <filesystem>
#include <string>

namespace tunefarm {

constexpr size_t kKeyCharacters = 40;

// CURVE keys, in Z85.
struct KeyPair {
  std::string public_key;
  std::string secret_key;

  static KeyPair generate();
  // The pair whose secret is in the file, which is made where it is missing.
  static KeyPair load_or_create(const std::filesystem::path& path);
};

// All that a worker or a client needs to reach a coordinator.
struct Invitation {
  std::string address;
  std::string coordinator_key;
  KeyPair own;

  // Throws InputError.
  static Invitation read(const std::filesystem::path& path);
  void write(const std::filesystem::path& path) const;
};

}  // namespace tunefarm
