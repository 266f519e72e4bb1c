#include "db/redis.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <hiredis/hiredis.h>

#include "common/text.h"

namespace tunefarm {
namespace {

constexpr long kConnectSeconds = 5;
constexpr long kCommandSeconds = 30;
constexpr long kSentinelSeconds = 1;

Redis::Reply copy_of(const redisReply& reply) {
  Redis::Reply copy{reply.type == REDIS_REPLY_NIL, reply.integer, {}, {}};
  if (reply.str != nullptr) copy.text.assign(reply.str, reply.len);
  for (size_t i = 0; i < reply.elements; ++i) copy.items.push_back(copy_of(*reply.element[i]));
  return copy;
}

// A command as the arrays that hiredis takes. It points into the command's words.
struct CommandWords {
  explicit CommandWords(const std::vector<std::string_view>& command) {
    for (const std::string_view word : command) {
      starts.push_back(word.empty() ? "" : word.data());
      lengths.push_back(word.size());
    }
  }
  [[nodiscard]] int count() const { return static_cast<int>(starts.size()); }

  std::vector<const char*> starts;
  std::vector<size_t> lengths;
};

}  // namespace

void Redis::Close::operator()(redisContext* context) const { redisFree(context); }

void Redis::open(const RedisAddress::Endpoint& endpoint, long patience_s) {
  const timeval patience{std::min(patience_s, kConnectSeconds), 0};
  context_.reset(address_.socket_path.empty()
                     ? redisConnectWithTimeout(endpoint.host.c_str(), endpoint.port, patience)
                     : redisConnectUnixWithTimeout(address_.socket_path.c_str(), patience));
  if (!context_ || context_->err != 0) {
    throw StoreError(fmt::format("cannot reach Redis at {}: {}", address_.label,
                                 context_ ? context_->errstr : "no memory"));
  }
  fcntl(context_->fd, F_SETFD, FD_CLOEXEC);
  redisSetTimeout(context_.get(), {patience_s, 0});
}

void Redis::log_in() {
  if (!address_.user.empty()) {
    exchange({"AUTH", address_.user, address_.password});
  } else if (!address_.password.empty()) {
    exchange({"AUTH", address_.password});
  }
}

// Returns the primary's address from the first Sentinel that knows it. A Sentinel is sent the password only
// if it refuses to answer without one.
RedisAddress::Endpoint Redis::ask_sentinels() {
  const std::vector<std::string_view> question{"SENTINEL", "get-master-addr-by-name",
                                               address_.primary_name.value()};
  std::string trouble;
  for (const RedisAddress::Endpoint& sentinel : address_.endpoints) {
    try {
      open(sentinel, kSentinelSeconds);
      Reply reply;
      try {
        reply = exchange(question);
      } catch (const StoreError&) {
        if (!context_) throw;
        log_in();
        reply = exchange(question);
      }
      if (reply.items.size() == 2)
        return {reply.items[0].text, parse_number<int>(reply.items[1].text).value_or(0)};
      trouble =
          fmt::format("no Sentinel at {} knows a primary named '{}'", address_.label, *address_.primary_name);
    } catch (const StoreError& error) {
      trouble = error.what();
    }
  }
  throw StoreError(trouble);
}

void Redis::connect() {
  if (address_.prepare) address_.prepare();
  try {
    const bool has_sentinels = address_.primary_name.has_value();
    RedisAddress::Endpoint endpoint;
    if (!address_.endpoints.empty()) endpoint = has_sentinels ? ask_sentinels() : address_.endpoints[0];
    open(endpoint, kCommandSeconds);
    log_in();
    if (has_sentinels && exchange({"ROLE"}).items.at(0).text != "master") {
      throw StoreError(fmt::format("Redis at {} has no primary: a fail-over is under way", address_.label));
    }
    if (address_.database != 0) exchange({"SELECT", std::to_string(address_.database)});
  } catch (const StoreError&) {
    context_.reset();
    throw;
  }
}

void Redis::wait_for_replica() {
  if (address_.primary_name) run({"WAIT", "1", "1000"});
}

Redis::Reply Redis::run(const std::vector<std::string_view>& command) {
  if (!context_) connect();
  return exchange(command);
}

std::string Redis::encode(const std::vector<std::string_view>& command) {
  CommandWords words(command);
  char* bytes = nullptr;
  const auto length =
      redisFormatCommandArgv(&bytes, words.count(), words.starts.data(), words.lengths.data());
  if (length < 0) throw std::bad_alloc();
  const std::unique_ptr<char, decltype(&redisFreeCommand)> owner(bytes, redisFreeCommand);
  return {bytes, static_cast<size_t>(length)};
}

Redis::Reply Redis::exchange(const std::vector<std::string_view>& command) {
  CommandWords words(command);
  const std::unique_ptr<void, decltype(&freeReplyObject)> owner(
      redisCommandArgv(context_.get(), words.count(), words.starts.data(), words.lengths.data()),
      freeReplyObject);
  const auto* reply = static_cast<const redisReply*>(owner.get());
  if (reply == nullptr) {
    const std::string cause = context_->errstr;
    context_.reset();
    throw StoreError(fmt::format("lost Redis at {}: {}{}", address_.label, cause,
                                 address_.diagnose ? address_.diagnose() : ""));
  }
  Reply copy = copy_of(*reply);
  if (reply->type == REDIS_REPLY_ERROR) {
    // Drop the position in the Lua script, which means nothing to a user.
    const std::string cause =
        copy.text.substr(0, std::min(copy.text.find(". script: "), copy.text.find(" script: ")));
    throw StoreError(
        fmt::format("Redis at {} answered: {}{}", address_.label, cause,
                    copy.text.starts_with("NOAUTH") ? " Give redis://:PASSWORD@HOST:PORT." : ""));
  }
  return copy;
}

}  // namespace tunefarm
