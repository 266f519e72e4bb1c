#include "db/redis_store.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>

#include "common/system.h"
#include "db/schema.h"
#include "db/store_writer.h"

namespace tunefarm {
namespace {

using namespace schema;

std::vector<std::string> texts_of(Redis::Reply reply) {
  std::vector<std::string> texts;
  texts.reserve(reply.items.size());
  for (Redis::Reply& item : reply.items) texts.push_back(std::move(item.text));
  return texts;
}

// Claims the leadership if it is free, or if a service asks while a `tune` leads. Returns the new epoch, or
// 0, and the leader's contact. A leader subscribes to a channel of its own, so Redis knows at once when its
// process is gone.
constexpr std::string_view kClaimScript = R"(
local seat = redis.call('HMGET', KEYS[1], 'channel', 'contact', 'service')
local held = seat[1] and (seat[1] == '' or redis.call('PUBSUB', 'NUMSUB', seat[1])[2] > 0)
if held and (seat[3] == '1' or ARGV[5] == '0') then return {0, seat[2]} end
redis.call('SETNX', KEYS[3], ARGV[4])
local epoch = redis.call('INCR', KEYS[2])
redis.call('HSET', KEYS[1], 'channel', ARGV[1], 'contact', ARGV[2], 'service', ARGV[5])
redis.call('EXPIRE', KEYS[1], ARGV[3])
return {epoch, ARGV[2]})";

// A script is one of these guards, then the writes. ARGV holds the epoch, then each command as its number of
// words and its words.
constexpr std::string_view kHolderGuard =
    "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return redis.error_reply('DEPOSED another coordinator "
    "took over') end";
constexpr std::string_view kNoLogGuard = "if redis.call('EXISTS', KEYS[1]) == 1 then return end";
constexpr std::string_view kNoGuard = "-- The writes have no condition.";
constexpr std::string_view kWriteScript = R"(
local at = 2
while at <= #ARGV do
  local words = tonumber(ARGV[at])
  redis.call(unpack(ARGV, at + 1, at + words))
  at = at + words + 1
end)";

}  // namespace

RedisStore::RedisStore(const RedisAddress& address) : redis_(address) {
  const Redis::Reply version = redis_.run({"GET", kSchema});
  if (!version.nil && version.text != kVersion) {
    throw StoreError(
        fmt::format("the store at {} has schema {}, and this release knows {}; use a newer tunefarm",
                    address.label, version.text, kVersion));
  }
}

RedisStore::~RedisStore() {
  try {
    if (epoch_ && channel_.empty()) run_as_holder({{"DEL", kLeadership}});
  } catch (const StoreError&) {
    // The lease then expires by itself.
  }
}

std::vector<std::string> RedisStore::fetch(const wire::Query& query) {
  renew_leadership();  // so that the lease does not expire while a long log is replayed
  const std::string key = key_of(query.collection(), query.name());
  if (query.has_id()) {
    Redis::Reply reply = redis_.run({"HGET", key, query.id()});
    return reply.nil ? std::vector<std::string>() : std::vector{std::move(reply.text)};
  }
  if (query.has_length()) return {std::to_string(redis_.run({"LLEN", key}).integer)};
  if (!query.has_range()) return texts_of(redis_.run({query.has_all_ids() ? "HKEYS" : "HVALS", key}));
  const uint64_t first = query.range().first();
  return texts_of(
      redis_.run({"LRANGE", key, std::to_string(first), std::to_string(first + query.range().count() - 1)}));
}

void RedisStore::apply(const std::vector<Write>& writes) {
  run_as_holder(commands_of(writes));
  // Only orders wait for a replica. After a fail-over lost trials are measured again, but a lost order would
  // be gone.
  if (std::ranges::count(writes, wire::Query::ORDERS, &Write::collection) > 0) redis_.wait_for_replica();
}

void RedisStore::commit_unfenced(const Batch& batch) {
  run_script(kNoGuard, kSchema, unfenced_commands_of(batch));
}

void RedisStore::commit_unless_logged(const std::string& run, const Batch& batch) {
  run_script(kNoLogGuard, key_of(wire::Query::LOG, run), unfenced_commands_of(batch));
}

// Returns the batch's commands, and one that sets the schema's version, as no leader may have set it yet.
std::vector<RedisStore::Command> RedisStore::unfenced_commands_of(const Batch& batch) {
  std::vector<Command> commands = commands_of(writes_of(batch, *this));
  commands.push_back({"SETNX", kSchema, std::string(kVersion)});
  return commands;
}

std::vector<RedisStore::Command> RedisStore::commands_of(const std::vector<Write>& writes) {
  constexpr std::array<const char*, 4> kVerbs{"HSET", "HSETNX", "HDEL", "RPUSH"};
  std::vector<Command> commands;
  for (const Write& write : writes) {
    Command& command = commands.emplace_back();
    command = {kVerbs.at(static_cast<size_t>(write.kind)), key_of(write.collection, write.name)};
    if (write.kind != Write::Kind::kAppend) command.push_back(write.id);
    if (write.kind != Write::Kind::kErase) command.push_back(write.bytes);
  }
  return commands;
}

// Runs the commands atomically if this object's epoch is still the store's, and otherwise throws Deposed.
void RedisStore::run_as_holder(const std::vector<Command>& commands) {
  try {
    run_script(kHolderGuard, kEpoch, commands);
  } catch (const StoreError& error) {
    // Give up the epoch on any error: after a fail-over, another coordinator may have the same one.
    epoch_.reset();
    if (std::string_view(error.what()).find("DEPOSED") != std::string_view::npos) throw Deposed();
    throw;
  }
}

void RedisStore::run_script(std::string_view guard, const std::string& key,
                            const std::vector<Command>& commands) {
  const std::string script = std::string(guard).append(kWriteScript);
  // Epochs begin at 1, so 0 never passes for the leader's.
  std::deque<std::string> numbers{std::to_string(epoch_.value_or(0))};
  std::vector<std::string_view> words{"EVAL", script, "1", key, numbers.back()};
  for (const Command& command : commands) {
    words.emplace_back(numbers.emplace_back(std::to_string(command.size())));
    words.insert(words.end(), command.begin(), command.end());
  }
  redis_.run(words);
  if (redis_.address().confirm) redis_.address().confirm();
}

void RedisStore::check_scripting() { redis_.run({"EVAL", "return 1", "0"}); }

void RedisStore::belong_to_folder(const FolderId& folder) {
  const Redis::Reply earlier = redis_.run({"GET", kFolder});
  if (FolderId::parse(earlier.text).is_same(folder)) return;
  std::vector<Command> commands{{"SET", kFolder, folder.text()}};
  if (!earlier.nil) commands.push_back({"DEL", kAddresses});
  for (const auto& [key, member] : members()) {
    if (earlier.nil || !member.name().starts_with(kLocalMemberPrefix)) continue;
    commands.push_back({"HDEL", kMembers, key});
    commands.push_back({"SET", kMembersVersion, random_token()});
  }
  // The guard is for another command in this folder, which may have done this meanwhile and then added its
  // keys.
  run_script(fmt::format("if redis.call('GET', KEYS[1]) == '{}' then return end", folder.text()), kFolder,
             commands);
}

std::map<std::string, wire::Member> RedisStore::members() {
  const std::vector<std::string> pairs = texts_of(redis_.run({"HGETALL", kMembers}));
  std::map<std::string, wire::Member> members;
  for (size_t i = 0; i + 1 < pairs.size(); i += 2) parse_record(pairs[i + 1], members[pairs[i]]);
  return members;
}

std::string RedisStore::members_version() { return redis_.run({"GET", kMembersVersion}).text; }

void RedisStore::change_members(const Command& change) {
  run_script("", kMembers, {change, {"SET", kMembersVersion, random_token()}});
  redis_.wait_for_replica();
}

void RedisStore::add_member(const std::string& public_key, const wire::Member& member) {
  change_members({"HSET", kMembers, public_key, member.SerializeAsString()});
}

void RedisStore::remove_member(const std::string& public_key) {
  change_members({"HDEL", kMembers, public_key});
}

std::string RedisStore::coordinator_secret(const std::string& proposal) {
  if (redis_.run({"EXISTS", kSecret}).integer == 0) redis_.run({"SETNX", kSecret, proposal});
  return redis_.run({"GET", kSecret}).text;
}

std::vector<std::string> RedisStore::coordinator_addresses() {
  return texts_of(redis_.run({"LRANGE", kAddresses, "0", "-1"}));
}

void RedisStore::add_coordinator_address(const std::string& address) {
  run_script(
      "", kAddresses,
      {{"LREM", kAddresses, "0", address}, {"LPUSH", kAddresses, address}, {"LTRIM", kAddresses, "0", "7"}});
}

// Subscribes to this object's channel on a second connection, by which others can tell that it is alive.
void RedisStore::show_presence() {
  try {
    presence_.emplace(redis_.address()).run({"SUBSCRIBE", channel_});
  } catch (const StoreError& error) {
    // If the Redis user may not subscribe, only the lease's expiry shows that the leader is gone.
    if (std::string_view(error.what()).find("NOPERM") == std::string_view::npos) throw;
    channel_.clear();
  }
}

// Pings the subscription, and renews it if it was lost. A proxy may close a connection that seems idle, and
// this process would then look dead.
void RedisStore::keep_presence() {
  if (channel_.empty()) return;
  try {
    presence_->run({"PING"});
  } catch (const StoreError&) {
    show_presence();
  }
}

RedisStore::Claim RedisStore::claim_leadership(const wire::Contact& contact) {
  if (presence_) {
    keep_presence();
  } else {
    channel_ = "tunefarm:present:" + random_token();
    show_presence();
  }
  const Redis::Reply reply = redis_.run({"EVAL", kClaimScript, "3", kLeadership, kEpoch, kSchema, channel_,
                                         contact.SerializeAsString(), std::to_string(kLeadershipSeconds),
                                         kVersion, contact.is_service() ? "1" : "0"});
  const auto granted = static_cast<uint64_t>(reply.items.at(0).integer);
  epoch_ = granted != 0 ? std::optional(granted) : std::nullopt;
  contact_ = contact;
  renewed_at_ = steady_seconds();
  return {epoch_, parse_record<wire::Contact>(reply.items.at(1).text)};
}

void RedisStore::renew_leadership() {
  constexpr double kRenewSeconds = 1;
  if (!epoch_ || steady_seconds() - renewed_at_ < kRenewSeconds) return;
  keep_presence();
  run_as_holder({{"HSET", kLeadership, "channel", channel_, "contact", contact_.SerializeAsString(),
                  "service", contact_.is_service() ? "1" : "0"},
                 {"EXPIRE", kLeadership, std::to_string(kLeadershipSeconds)}});
  renewed_at_ = steady_seconds();
}

std::optional<wire::Contact> active_coordinator(const RedisAddress& store) {
  Redis redis(store);
  const Redis::Reply leadership = redis.run({"HMGET", kLeadership, "channel", "contact"});
  const Redis::Reply& channel = leadership.items.at(0);
  if (channel.nil ||
      (!channel.text.empty() && redis.run({"PUBSUB", "NUMSUB", channel.text}).items.at(1).integer == 0)) {
    return std::nullopt;
  }
  return parse_record<wire::Contact>(leadership.items.at(1).text);
}

std::vector<std::string> RedisStore::durability_warnings() {
  std::vector<std::string> warnings;
  for (const auto& [setting, safe] :
       {std::pair{"appendonly", "yes"}, {"appendfsync", "always"}, {"maxmemory-policy", "noeviction"}}) {
    try {
      const Redis::Reply reply = redis_.run({"CONFIG", "GET", setting});
      if (reply.items.size() == 2 && reply.items[1].text != safe) {
        warnings.push_back(fmt::format("{} is {}, not {}", setting, reply.items[1].text, safe));
      }
    } catch (const StoreError&) {
      return {"it does not show its settings"};
    }
  }
  return warnings;
}

}  // namespace tunefarm
