#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tunefarm {

struct TcpAddress {
  std::string host;  // a name, or a number; IPv6 in brackets
  std::string port;  // a number, or "*" for any

  // Parses tcp://HOST:PORT or HOST:PORT, and returns nothing for other text. Port 0 becomes "*".
  static std::optional<TcpAddress> parse(std::string_view text);
  [[nodiscard]] std::string text() const { return "tcp://" + host + ":" + port; }
  [[nodiscard]] bool is_wildcard() const { return host == "*" || host == "0.0.0.0" || host == "[::]"; }
  [[nodiscard]] bool is_loopback() const {
    const bool is_number = host.find_first_not_of("0123456789.") == std::string::npos;
    return (is_number && host.starts_with("127.")) || host == "localhost" || host == "[::1]";
  }
  [[nodiscard]] bool can_be_dialled() const { return !is_wildcard() && port != "*"; }
};

}  // namespace tunefarm
