#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/error.h"
#include "common/wire/address.h"

namespace tunefarm {

constexpr size_t kKeyCharacters = 40;

// CURVE keys, in Z85.
struct KeyPair {
  std::string public_key;
  std::string secret_key;

  static KeyPair generate();
  // Throws InputError.
  static KeyPair of_secret(const std::string& secret, const Place& place);
  // The pair whose secret is in the file, which is made where it is missing.
  static KeyPair load_or_create(const std::filesystem::path& path);
};

// All that a worker or a client needs to reach a coordinator.
struct Invitation {
  std::vector<std::string> addresses;  // of the coordinator and its stand-bys
  std::string coordinator_key;
  KeyPair own;

  // Throws InputError.
  static Invitation read(const std::filesystem::path& path);
  [[nodiscard]] std::string text() const;
  void write(const std::filesystem::path& path) const;
};

}  // namespace tunefarm
