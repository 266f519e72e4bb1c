#include "db/redis.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <hiredis/hiredis.h>
#include <sys/un.h>

#include "common/error.h"
#include "common/text.h"

namespace tunefarm {
namespace {

constexpr timeval kConnectTimeout{5, 0};
constexpr timeval kCommandTimeout{30, 0};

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

Redis::Reply copy_of(const redisReply& reply) {
  Redis::Reply copy{reply.type == REDIS_REPLY_NIL, reply.integer, {}, {}};
  if (reply.str != nullptr) copy.text.assign(reply.str, reply.len);
  for (size_t i = 0; i < reply.elements; ++i) copy.items.push_back(copy_of(*reply.element[i]));
  return copy;
}

}  // namespace

RedisAddress RedisAddress::parse(const std::string& url) {
  const auto fail = [](const std::string& cause) { throw InputError(Place{"--redis"}, cause); };
  const size_t scheme_end = url.find("://");
  const std::string scheme = scheme_end == std::string::npos ? "" : lower_case(url.substr(0, scheme_end));
  if (scheme == "rediss") fail("TLS is not supported; reach the server through a tunnel");
  if (scheme != "redis" && scheme != "unix") {
    fail("expected redis://[[USER]:PASSWORD@]HOST[:PORT][/DB] or unix://[[USER]:PASSWORD@]/PATH");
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
    if (rest.empty() || rest.size() >= sizeof(sockaddr_un::sun_path)) {
      fail("a socket's path has 1 to 107 bytes");
    }
    address.label = address.socket_path = rest;
    return address;
  }
  const auto take_number = [&](size_t separator, int& number, int most, const char* what) {
    if (separator == std::string_view::npos) return;
    const std::string_view digits = rest.substr(separator + 1);
    if (!digits.empty()) number = parse_number<int>(digits).value_or(-1);
    if (number < 0 || number > most) fail(fmt::format("the {} must be a number up to {}", what, most));
    rest = rest.substr(0, separator);
  };
  take_number(rest.find('/'), address.database, 65535, "database");
  if (!rest.ends_with(']')) take_number(rest.rfind(':'), address.port, 65535, "port");
  if (rest.starts_with('[') && rest.ends_with(']')) rest = rest.substr(1, rest.size() - 2);
  if (!rest.empty()) address.host = rest;
  address.label = fmt::format("{}:{}/{}", address.host, address.port, address.database);
  return address;
}

void Redis::Close::operator()(redisContext* context) const { redisFree(context); }

void Redis::connect() {
  if (address_.prepare) address_.prepare();
  context_.reset(address_.socket_path.empty()
                     ? redisConnectWithTimeout(address_.host.c_str(), address_.port, kConnectTimeout)
                     : redisConnectUnixWithTimeout(address_.socket_path.c_str(), kConnectTimeout));
  try {
    if (!context_ || context_->err != 0) {
      throw StoreError(fmt::format("cannot reach Redis at {}: {}", address_.label,
                                   context_ ? context_->errstr : "no memory"));
    }
    fcntl(context_->fd, F_SETFD, FD_CLOEXEC);
    redisSetTimeout(context_.get(), kCommandTimeout);
    if (!address_.user.empty()) {
      exchange({"AUTH", address_.user, address_.password});
    } else if (!address_.password.empty()) {
      exchange({"AUTH", address_.password});
    }
    if (address_.database != 0) exchange({"SELECT", std::to_string(address_.database)});
  } catch (const StoreError&) {
    context_.reset();
    throw;
  }
}

Redis::Reply Redis::run(const std::vector<std::string_view>& command) {
  if (!context_) connect();
  return exchange(command);
}

Redis::Reply Redis::exchange(const std::vector<std::string_view>& command) {
  std::vector<const char*> words;
  std::vector<size_t> lengths;
  for (const std::string_view word : command) {
    words.push_back(word.empty() ? "" : word.data());
    lengths.push_back(word.size());
  }
  const std::unique_ptr<void, decltype(&freeReplyObject)> owner(
      redisCommandArgv(context_.get(), static_cast<int>(words.size()), words.data(), lengths.data()),
      freeReplyObject);
  const auto* reply = static_cast<const redisReply*>(owner.get());
  if (reply == nullptr) {
    const std::string cause = context_->errstr;
    context_.reset();
    throw StoreError(fmt::format("lost Redis at {}: {}", address_.label, cause));
  }
  Reply copy = copy_of(*reply);
  if (reply->type == REDIS_REPLY_ERROR) {
    throw StoreError(
        fmt::format("Redis at {} answered: {}{}", address_.label, copy.text,
                    copy.text.starts_with("NOAUTH") ? " Give redis://:PASSWORD@HOST:PORT." : ""));
  }
  return copy;
}

}  // namespace tunefarm
