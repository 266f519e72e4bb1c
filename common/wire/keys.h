#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/error.h"
#include "common/wire/address.h"

namespace tunefarm {

constexpr size_t kKeyCharacters = 40;

// A pair of CURVE keys, in the Z85 text encoding.
struct KeyPair {
  std::string public_key;
  std::string secret_key;

  static KeyPair generate();
  // Derives the public key from the secret one. Throws InputError at `place` if that is not a key.
  static KeyPair of_secret(const std::string& secret, const Place& place);
  // Returns the pair whose secret key is in the file. If the file is missing, it is created with a new key.
  static KeyPair load_or_create(const std::filesystem::path& path);
};

// All that a worker or a client needs to reach a coordinator.
struct Invitation {
  std::vector<std::string> addresses;  // of the coordinator and its stand-bys
  std::string coordinator_key;
  KeyPair own;

  // Reads an invitation file. Throws InputError if it is unreadable or invalid.
  static Invitation read(const std::filesystem::path& path);
  [[nodiscard]] std::string text() const;
  void write(const std::filesystem::path& path) const;
};

}  // namespace tunefarm
