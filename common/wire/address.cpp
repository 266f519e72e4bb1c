#include "common/wire/address.h"

#include <cstdint>

#include "common/text.h"

namespace tunefarm {

std::optional<TcpAddress> TcpAddress::parse(std::string_view text) {
  const std::string lower = lower_case(std::string(trimmed(text)));
  text = std::string_view(lower).substr(lower.starts_with("tcp://") ? 6 : 0);
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || colon == 0) return std::nullopt;
  TcpAddress address{std::string(text.substr(0, colon)), std::string(text.substr(colon + 1))};
  const std::optional<uint16_t> port = address.port == "*" ? 0 : parse_number<uint16_t>(address.port);
  const bool is_ipv6 = address.host.starts_with('[') && address.host.ends_with(']');
  const std::string_view letters =
      is_ipv6 ? "[]:.0123456789abcdef" : "abcdefghijklmnopqrstuvwxyz0123456789.-_";
  if (!port || (address.host != "*" && address.host.find_first_not_of(letters) != std::string::npos))
    return std::nullopt;
  address.port = *port == 0 ? "*" : std::to_string(*port);
  return address;
}

}  // namespace tunefarm
