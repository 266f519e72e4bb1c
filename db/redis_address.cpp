#include "db/redis_address.h"

#include <fmt/format.h>
#include <sys/un.h>

#include "common/error.h"
#include "common/text.h"

namespace tunefarm {
namespace {

[[noreturn]] void bad_url(const std::string& cause) { throw InputError(Place{"--redis"}, cause); }

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool escaped = text[i] == '%' && i + 2 < text.size() &&
                         std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += escaped ? static_cast<char>(byte) : text[i];
    if (escaped) i += 2;
  }
  return decoded;
}

int number_or(std::string_view digits, int fallback, const char* what) {
  const int number = digits.empty() ? fallback : parse_number<int>(digits).value_or(-1);
  if (number < 0 || number > 65535) bad_url(fmt::format("the {} must be a number up to 65535", what));
  return number;
}

// Parses HOST[:PORT], where HOST may be an IPv6 address in brackets.
RedisAddress::Endpoint endpoint_of(std::string_view text, int default_port) {
  RedisAddress::Endpoint endpoint{.port = default_port};
  if (const size_t colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    endpoint.port = number_or(text.substr(colon + 1), default_port, "port");
    text = text.substr(0, colon);
  }
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (!text.empty()) endpoint.host = text;
  return endpoint;
}

}  // namespace

RedisAddress RedisAddress::parse(const std::string& url) {
  const size_t scheme_end = url.find("://");
  const std::string scheme = scheme_end == std::string::npos ? "" : lower_case(url.substr(0, scheme_end));
  const bool has_sentinels = scheme == "redis+sentinel";
  if (scheme == "rediss") bad_url("TLS is not supported; reach the server through a tunnel");
  if (scheme != "redis" && scheme != "unix" && !has_sentinels) {
    bad_url(
        "expected redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], unix://[[USER]:PASSWORD@]/PATH or "
        "redis+sentinel://[[USER]:PASSWORD@]HOST[:PORT][,HOST[:PORT]...]/NAME[/DB]");
  }

  RedisAddress address;
  std::string_view rest = std::string_view(url).substr(scheme_end + 3);
  if (const size_t at = rest.rfind('@'); at != std::string_view::npos && !rest.starts_with('/')) {
    const size_t colon = rest.substr(0, at).find(':');
    const size_t password = colon == std::string_view::npos ? 0 : colon + 1;
    if (password > 0) address.user = percent_decoded(rest.substr(0, colon));
    address.password = percent_decoded(rest.substr(password, at - password));
    rest.remove_prefix(at + 1);
  }

  if (scheme == "unix") {
    if (rest.empty() || rest.size() >= sizeof(sockaddr_un::sun_path))
      bad_url("a socket's path has 1 to 107 bytes");
    address.label = address.socket_path = rest;
    return address;
  }

  const auto take_part = [&rest] {
    const std::string_view part = rest.substr(0, rest.find('/'));
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
    return part;
  };
  const std::string_view hosts = take_part();
  if (has_sentinels) {
    for (const std::string_view host : split(hosts, ','))
      address.endpoints.push_back(endpoint_of(host, 26379));
    address.primary_name = percent_decoded(take_part());
    if (address.primary_name->empty())
      bad_url("the Sentinels' name for the primary must follow them: HOST:PORT/NAME");
  } else {
    address.endpoints = {endpoint_of(hosts, 6379)};
  }
  address.database = number_or(rest, 0, "database");
  address.label = has_sentinels ? fmt::format("{}/{}/{}", hosts, *address.primary_name, address.database)
                                : fmt::format("{}:{}/{}", address.endpoints[0].host,
                                              address.endpoints[0].port, address.database);
  return address;
}

}  // namespace tunefarm
