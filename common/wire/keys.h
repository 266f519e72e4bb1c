#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/error.h"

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

struct TcpAddress {
  std::string host;  // a name, or a number; IPv6 in brackets
  std::string port;  // a number, or "*" for any

  // tcp://HOST:PORT, or HOST:PORT.
  static std::optional<TcpAddress> parse(std::string_view text);
  [[nodiscard]] std::string text() const { return "tcp://" + host + ":" + port; }
  [[nodiscard]] bool is_wildcard() const { return host == "*" || host == "0.0.0.0" || host == "[::]"; }
  [[nodiscard]] bool is_loopback() const {
    return host.starts_with("127.") || host == "localhost" || host == "[::1]";
  }
  [[nodiscard]] bool can_be_dialled() const { return !is_wildcard() && port != "*"; }
};

}  // namespace tunefarm
