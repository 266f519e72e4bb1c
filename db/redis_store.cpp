#include "db/redis_store.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "common/system.h"
#include "common/wire/convert.h"

namespace tunefarm {
namespace {

constexpr std::string_view kSchemaVersion = "1";

constexpr const char* kSchema = "tunefarm:schema";
constexpr const char* kSeat = "tunefarm:seat";
constexpr const char* kEpoch = "tunefarm:epoch";
constexpr const char* kMembers = "tunefarm:members";
constexpr const char* kFiles = "tunefarm:files";
constexpr const char* kProblems = "tunefarm:problems";
constexpr const char* kCampaigns = "tunefarm:campaigns";
constexpr const char* kFreshTokens = "tunefarm:fresh";
constexpr const char* kOutcomes = "tunefarm:outcomes";
constexpr const char* kDevices = "tunefarm:devices";
constexpr const char* kCurrentSources = "tunefarm:current";

std::string log_key(const std::string& run) { return "tunefarm:log:" + run; }
std::string runs_key(const std::string& name) { return "tunefarm:runs:" + name; }
std::string profiles_key(const std::string& name) { return "tunefarm:profiles:" + name; }

std::string profile_field(const std::string& source_hash, const Descriptor& device, const Sizes& sizes) {
  return fmt::format("{} {} {}", source_hash, device.device_class(), to_string(sizes));
}

// The holder subscribes to a channel of its own, so Redis knows at once when its process is gone.
constexpr std::string_view kClaimScript = R"(
local seat = redis.call('HMGET', KEYS[1], 'channel', 'contact')
if seat[1] and (seat[1] == '' or redis.call('PUBSUB', 'NUMSUB', seat[1])[2] > 0) then return {0, seat[2]} end
redis.call('SETNX', KEYS[3], ARGV[4])
local epoch = redis.call('INCR', KEYS[2])
redis.call('HSET', KEYS[1], 'channel', ARGV[1], 'contact', ARGV[2])
redis.call('EXPIRE', KEYS[1], ARGV[3])
return {epoch, ARGV[2]})";

// A script is one of these guards, then the writes. ARGV holds the epoch, then each command as its number of
// words and its words.
constexpr std::string_view kHolderGuard =
    "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return redis.error_reply('DEPOSED another coordinator "
    "took over') end";
constexpr std::string_view kNoLogGuard = "if redis.call('EXISTS', KEYS[1]) == 1 then return end";
constexpr std::string_view kWriteScript = R"(
local at = 2
while at <= #ARGV do
  local words = tonumber(ARGV[at])
  redis.call(unpack(ARGV, at + 1, at + words))
  at = at + words + 1
end)";

template <class Record>
Record parse_record(const std::string& bytes, const std::string& key) {
  Record record;
  if (!record.ParseFromString(bytes)) throw StoreError(fmt::format("a record in {} is damaged", key));
  return record;
}

}  // namespace

RedisStore::RedisStore(const RedisAddress& address) : redis_(address) {
  const Redis::Reply version = redis_.run({"GET", kSchema});
  if (!version.nil && version.text != kSchemaVersion) {
    throw StoreError(
        fmt::format("the store at {} has schema {}, and this release knows {}; use a newer tunefarm",
                    address.label, version.text, kSchemaVersion));
  }
}

RedisStore::~RedisStore() {
  try {
    if (epoch_ != 0 && channel_.empty()) write_as_holder({{"DEL", kSeat}});
  } catch (const StoreError&) {
    // Its time limit frees it.
  }
}

template <class Record>
std::optional<Record> RedisStore::find_record(const std::string& key, const std::string& field) {
  const Redis::Reply reply = redis_.run({"HGET", key, field});
  return reply.nil ? std::nullopt : std::optional(parse_record<Record>(reply.text, key));
}

std::optional<wire::Outcome> RedisStore::find_outcome(const std::string& key) {
  return find_record<wire::Outcome>(kOutcomes, key);
}

std::string RedisStore::fresh_token(const std::string& identity) {
  return redis_.run({"HGET", kFreshTokens, identity}).text;
}

std::vector<wire::Run> RedisStore::runs_of(const std::string& name) {
  std::vector<wire::Run> runs;
  for (const Redis::Reply& item : redis_.run({"HVALS", runs_key(name)}).items) {
    runs.push_back(parse_record<wire::Run>(item.text, runs_key(name)));
  }
  return runs;
}

uint64_t RedisStore::log_length(const std::string& run) {
  return static_cast<uint64_t>(redis_.run({"LLEN", log_key(run)}).integer);
}

void RedisStore::read_log(const std::string& run, uint64_t most_entries,
                          const std::function<void(const wire::LogEntry&)>& visit) {
  constexpr uint64_t kPage = 1000;
  const std::string key = log_key(run);
  for (uint64_t first = 0; first < most_entries; first += kPage) {
    const Redis::Reply page = redis_.run(
        {"LRANGE", key, std::to_string(first), std::to_string(std::min(first + kPage, most_entries) - 1)});
    for (const Redis::Reply& item : page.items) visit(parse_record<wire::LogEntry>(item.text, key));
    if (page.items.size() < kPage) return;
  }
}

std::optional<Profile> RedisStore::find_profile(const std::string& name, const std::string& source_hash,
                                                const Descriptor& device, const Sizes& sizes) {
  const auto record =
      find_record<wire::Profile>(profiles_key(name), profile_field(source_hash, device, sizes));
  return record ? std::optional(from_wire(*record)) : std::nullopt;
}

void RedisStore::commit(const Batch& batch) { write_as_holder(writes_of(batch)); }

void RedisStore::commit_unless_logged(const std::string& run, const Batch& batch) {
  std::vector<Write> writes = writes_of(batch);
  writes.push_back({"SETNX", kSchema, std::string(kSchemaVersion)});
  write(kNoLogGuard, log_key(run), writes);
}

std::vector<RedisStore::Write> RedisStore::writes_of(const Batch& batch) {
  std::vector<Write> writes;
  const auto put_all = [&](const char* key, const auto& records) {
    for (const auto& [id, record] : records) writes.push_back({"HSET", key, id, record.SerializeAsString()});
  };
  for (auto [hash, problem] : batch.problems) {
    for (wire::Problem::File& file : *problem.mutable_files()) {
      if (redis_.run({"HEXISTS", kFiles, file.hash()}).integer == 0) {
        writes.push_back({"HSET", kFiles, file.hash(), file.contents()});
      }
      file.clear_contents();
    }
    writes.push_back({"HSET", kProblems, hash, problem.SerializeAsString()});
  }
  put_all(kCampaigns, batch.campaigns);
  for (const auto& entry : batch.campaigns) {
    for (const wire::Device& device : entry.second.search().devices()) {
      writes.push_back({"HSET", kDevices, from_wire(device).device_class(), device.SerializeAsString()});
    }
  }
  put_all(kOutcomes, batch.outcomes);
  for (const auto& [name, source] : batch.current_sources) {
    writes.push_back({source.source_hash().empty() ? "HSETNX" : "HSET", kCurrentSources, name,
                      source.SerializeAsString()});
  }
  for (const auto& [name, run] : batch.runs) {
    writes.push_back({"HSET", runs_key(name), run.id(), run.SerializeAsString()});
  }
  for (const auto& [identity, token] : batch.fresh_tokens) {
    writes.push_back({"HSET", kFreshTokens, identity, token});
  }
  for (const auto& [run, entry] : batch.log) {
    writes.push_back({"RPUSH", log_key(run), entry.SerializeAsString()});
  }
  const auto field_of = [](const Profile& p) { return profile_field(p.source_hash, p.device, p.sizes); };
  for (const Profile& profile : batch.withdrawn_profiles) {
    writes.push_back({"HDEL", profiles_key(profile.name), field_of(profile)});
  }
  for (const Profile& profile : batch.profiles) {
    writes.push_back(
        {"HSET", profiles_key(profile.name), field_of(profile), to_wire(profile).SerializeAsString()});
  }
  return writes;
}

void RedisStore::write_as_holder(const std::vector<Write>& writes) { write(kHolderGuard, kEpoch, writes); }

void RedisStore::write(std::string_view guard, const std::string& key, const std::vector<Write>& writes) {
  const std::string script = std::string(guard).append(kWriteScript);
  std::deque<std::string> numbers{std::to_string(epoch_)};
  std::vector<std::string_view> command{"EVAL", script, "1", key, numbers.back()};
  for (const Write& write : writes) {
    command.emplace_back(numbers.emplace_back(std::to_string(write.size())));
    command.insert(command.end(), write.begin(), write.end());
  }
  redis_.run(command);
}

std::vector<std::string> RedisStore::problem_names() {
  std::vector<std::string> names;
  for (const Redis::Reply& item : redis_.run({"HKEYS", kCurrentSources}).items) names.push_back(item.text);
  std::ranges::sort(names);
  return names;
}

std::optional<wire::CurrentSource> RedisStore::current_source(const std::string& name) {
  return find_record<wire::CurrentSource>(kCurrentSources, name);
}

std::vector<Profile> RedisStore::profiles_of(const std::string& name) {
  const std::string key = profiles_key(name);
  std::vector<Profile> profiles;
  for (const Redis::Reply& item : redis_.run({"HVALS", key}).items) {
    profiles.push_back(from_wire(parse_record<wire::Profile>(item.text, key)));
  }
  std::ranges::sort(profiles, std::greater(),
                    [](const Profile& p) { return std::tie(p.finished_at, p.check_key); });
  return profiles;
}

void RedisStore::add_member(const std::string& public_key, const wire::Member& member) {
  redis_.run({"HSET", kMembers, public_key, member.SerializeAsString()});
}

std::optional<wire::Member> RedisStore::find_member(const std::string& public_key) {
  return find_record<wire::Member>(kMembers, public_key);
}

RedisStore::Claim RedisStore::claim_seat(const wire::Contact& contact) {
  if (!presence_) {
    channel_ = "tunefarm:present:" + random_token();
    try {
      presence_.emplace(redis_.address()).run({"SUBSCRIBE", channel_});
    } catch (const StoreError& error) {
      // A Redis user without channels holds the seat by its time limit alone.
      if (std::string_view(error.what()).find("NOPERM") == std::string_view::npos) throw;
      channel_.clear();
    }
  }
  const Redis::Reply reply =
      redis_.run({"EVAL", kClaimScript, "3", kSeat, kEpoch, kSchema, channel_, contact.SerializeAsString(),
                  std::to_string(kSeatSeconds), kSchemaVersion});
  epoch_ = static_cast<uint64_t>(reply.items.at(0).integer);
  contact_ = contact;
  return {epoch_, parse_record<wire::Contact>(reply.items.at(1).text, kSeat)};
}

void RedisStore::renew_seat() {
  write_as_holder({{"HSET", kSeat, "channel", channel_, "contact", contact_.SerializeAsString()},
                   {"EXPIRE", kSeat, std::to_string(kSeatSeconds)}});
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
