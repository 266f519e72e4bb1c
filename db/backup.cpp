#include "db/backup.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "db/backup_file.h"
#include "db/bulk.h"
#include "db/redis_store.h"
#include "db/schema.h"

namespace tunefarm {
namespace {

using FrameKind = BackupFrame::Kind;

// Returns whether the key describes the state of a running store and not its contents. Such keys are never
// backed up.
bool is_transient(const std::string& key) {
  return key == schema::kLeadership || key == schema::kEpoch || key == schema::kRewrite ||
         key == schema::kFolder || key.starts_with(schema::kStaging);
}

bool is_about_access(const std::string& key) {
  return key == schema::kSecret || key == schema::kMembers || key == schema::kMembersVersion ||
         key == schema::kAddresses;
}

bool is_data(const std::string& key) {
  return !is_transient(key) && !is_about_access(key) && key != schema::kSchema;
}

// Adds the frame's records to the totals of a backup, and notes whether it holds access keys. A hash has two
// words for each record, its id and its bytes; a log has one for each entry.
void count_frame(const BackupFrame& frame, BackupContents& contents) {
  const auto is_on = [&](wire::Query::Collection collection) {
    return frame.key.starts_with(schema::key_of(collection));
  };
  if (is_on(wire::Query::CURRENT_SOURCES)) contents.problems += frame.words.size() / 2;
  if (is_on(wire::Query::CAMPAIGNS)) contents.campaigns += frame.words.size() / 2;
  if (is_on(wire::Query::PROFILES)) contents.profiles += frame.words.size() / 2;
  if (is_on(wire::Query::LOG)) contents.log_entries += frame.words.size();
  contents.has_keys = contents.has_keys || frame.key == schema::kSecret || frame.key == schema::kMembers;
}

void stop_if_asked() {
  if (received_stop_signal()) throw std::runtime_error("interrupted; nothing was changed");
}

// Takes an atomic snapshot: each key with its type and contents. The bulk of the store is left to be read
// later. A log only grows, so its length is enough, and an outcome or a file is valid whenever it was stored.
constexpr std::string_view kMomentScript = R"(
local prefix, logs, outcomes, files, staging = unpack(ARGV)
local cursor, seen, moment = '0', {}, {}
local function contents(key, type)
  if key == outcomes or key == files then return {} end
  if type == 'string' then return {redis.call('GET', key)} end
  if type == 'hash' then return redis.call('HGETALL', key) end
  if key:find(logs, 1, true) == 1 then return redis.call('LLEN', key) end
  return redis.call('LRANGE', key, 0, -1)
end
repeat
  local page = redis.call('SCAN', cursor, 'MATCH', prefix .. '*', 'COUNT', 1000)
  cursor = page[1]
  for _, key in ipairs(page[2]) do
    if not seen[key] and key:find(staging, 1, true) ~= 1 then
      seen[key] = true
      local type = redis.call('TYPE', key).ok
      moment[#moment + 1] = {key, type, contents(key, type)}
    end
  end
until cursor == '0'
return moment)";

// Copies keys from the snapshot into a backup file, and fetches from Redis what the snapshot left out.
class Copier {
 public:
  Copier(Redis& redis, BackupWriter& file) : redis_(redis), file_(file) {}

  void copy(const std::string& key, const std::string& type, Redis::Reply& at_moment) {
    const auto add_page = [&](std::vector<Redis::Reply>& page) { add(FrameKind::kHash, key, page); };
    if (key == schema::key_of(wire::Query::OUTCOMES)) return scan_hash(redis_, key, kPage, add_page);
    if (key == schema::key_of(wire::Query::FILES)) return scan_hash(redis_, key, 1, add_page);
    if (type == "hash") return add_page(at_moment.items);
    add(type == "string" ? FrameKind::kString : FrameKind::kList, key, at_moment.items);
    for (int64_t first = 0; first < at_moment.integer; first += kPage) {
      const int64_t last = std::min(first + kPage, at_moment.integer) - 1;
      Redis::Reply page = redis_.run({"LRANGE", key, std::to_string(first), std::to_string(last)});
      if (std::ssize(page.items) != last - first + 1) is_whole = false;
      add(FrameKind::kList, key, page.items);
    }
  }

  BackupContents contents;
  bool is_whole = true;  // false if a log was shorter than in the snapshot

 private:
  static constexpr int64_t kPage = StoreReader::kLogPage;

  void add(FrameKind kind, const std::string& key, std::vector<Redis::Reply>& words) {
    for (auto word = words.begin(); word != words.end();) {
      stop_if_asked();
      BackupFrame frame{kind, key};
      for (; word != words.end() && frame.words.size() < BackupFrame::kMaxWords; ++word)
        frame.words.push_back(std::move(word->text));
      count_frame(frame, contents);
      file_.add(frame);
    }
  }

  Redis& redis_;
  BackupWriter& file_;
};

// Visits each frame of a backup. Throws InputError if it is damaged or of another schema, possibly after some
// frames have been visited.
void read_backup(const std::filesystem::path& path, const std::function<void(BackupFrame&)>& visit) {
  BackupReader file(path);
  std::string version;
  while (std::optional<BackupFrame> frame = file.next()) {
    stop_if_asked();
    if (!frame->key.starts_with(schema::kPrefix) || is_transient(frame->key))
      file.fail("it is damaged: it has a key that no backup has");
    if (frame->key == schema::kSchema) version = frame->words[0];
    visit(*frame);
  }
  if (version != schema::kVersion) {
    file.fail(
        fmt::format("it holds a store of schema {:.20}, and this release knows {}; use a newer tunefarm",
                    version, schema::kVersion));
  }
}

// A restore in progress, which stages keys under a prefix and then swaps them in atomically. It is the
// store's leader meanwhile, and each of its writes checks the epoch as a coordinator's does.
class Restoration {
 public:
  explicit Restoration(const RedisAddress& address) : leadership_(address), redis_(address) {
    wire::Contact contact;
    contact.set_host(host_name());
    const RedisStore::Claim claim = leadership_.claim_leadership(contact);
    if (!claim.epoch) {
      const char* holder = claim.holder.is_service()        ? "a coordinator"
                           : claim.holder.address().empty() ? "another `restore`"
                                                            : "a `tune`";
      throw std::runtime_error(
          fmt::format("{} on {} is using the store; stop it first", holder, claim.holder.host()));
    }
    epoch_ = std::to_string(*claim.epoch);
    discard_staged();
  }
  Restoration(const Restoration&) = delete;
  Restoration& operator=(const Restoration&) = delete;
  ~Restoration() {
    try {
      discard_staged();
    } catch (const StoreError&) {
      // The next restore discards the staged keys.
    }
  }

  [[nodiscard]] std::vector<std::string> keys() { return store_keys(redis_); }

  void stage(BackupFrame& frame) {
    constexpr size_t kBatchBytes = 1 << 20;
    const char* verb = frame.kind == FrameKind::kString ? "SET"
                       : frame.kind == FrameKind::kHash ? "HSET"
                                                        : "RPUSH";
    staged_.insert(frame.key);
    frame.words.insert(frame.words.begin(), {verb, schema::kStaging + frame.key});
    pending().add(frame.words);
    for (const std::string& word : frame.words) pending_bytes_ += word.size() + 1;
    if (pending_bytes_ >= kBatchBytes) commit();
  }

  // Atomically deletes the keys in `outgoing`, which must be sorted, and gives the staged keys their own
  // names.
  void swap(const std::vector<std::string>& outgoing) {
    commit();
    for (const std::string& key : outgoing) pending().add({"UNLINK", key});
    for (const std::string& key : staged_) {
      pending().expect({"EXISTS", schema::kStaging + key}, "1");
      if (is_data(key) && !std::ranges::binary_search(outgoing, key)) pending().expect({"EXISTS", key}, "0");
      pending().add({"RENAME", schema::kStaging + key, key});
    }
    pending().add({"SET", schema::kRewrite, random_token()});
    commit();
    redis_.wait_for_replica();
  }

 private:
  ConditionalWrite& pending() {
    if (!pending_) pending_.emplace(redis_).expect({"GET", schema::kEpoch}, epoch_);
    return *pending_;
  }

  void commit() {
    leadership_.renew_leadership();
    if (!pending().commit()) throw StoreError("another command began to use the store; nothing was changed");
    pending_.reset();
    pending_bytes_ = 0;
  }

  void discard_staged() {
    pending_.reset();
    for (const std::string& key : keys()) {
      if (key.starts_with(schema::kStaging)) pending().add({"UNLINK", key});
    }
    commit();
  }

  RedisStore leadership_;
  Redis redis_;
  std::string epoch_;
  std::set<std::string> staged_;
  std::optional<ConditionalWrite> pending_;
  size_t pending_bytes_ = 0;
};

}  // namespace

BackupContents write_backup(const RedisAddress& store, const std::filesystem::path& path, bool with_keys) {
  BackupWriter file(path);
  const RedisStore of_known_schema(store);
  Redis redis(store);
  const std::string rewrite = redis.run({"GET", schema::kRewrite}).text;
  std::vector<Redis::Reply> moment =
      redis
          .run({"EVAL", kMomentScript, "0", schema::kPrefix, schema::key_of(wire::Query::LOG),
                schema::key_of(wire::Query::OUTCOMES), schema::key_of(wire::Query::FILES), schema::kStaging})
          .items;
  const auto key_in = [](const Redis::Reply& entry) -> const std::string& { return entry.items.at(0).text; };
  // A backup of an empty store would overwrite a good one just when that is needed.
  if (std::ranges::none_of(moment, is_data, key_in))
    throw std::runtime_error(fmt::format("the store at {} is empty; nothing was written", store.label));
  std::ranges::sort(moment, {}, key_in);

  file.add({FrameKind::kString, schema::kSchema, {std::string(schema::kVersion)}});
  Copier copier(redis, file);
  for (Redis::Reply& entry : moment) {
    const std::string& key = key_in(entry);
    if (is_data(key) || (with_keys && is_about_access(key)))
      copier.copy(key, entry.items.at(1).text, entry.items.at(2));
  }
  if (!copier.is_whole || redis.run({"GET", schema::kRewrite}).text != rewrite)
    throw std::runtime_error("the store was pruned or restored meanwhile; nothing was written. Try again");
  file.finish();
  return copier.contents;
}

BackupContents check_backup(const std::filesystem::path& path) {
  BackupContents contents;
  read_backup(path, [&](const BackupFrame& frame) { count_frame(frame, contents); });
  return contents;
}

bool restore_backup(const RedisAddress& store, const std::filesystem::path& path,
                    const RestoreOptions& options) {
  Restoration restoration(store);
  std::vector<std::string> outgoing = restoration.keys();
  if (!options.replaces_data && std::ranges::any_of(outgoing, is_data)) {
    throw std::runtime_error(fmt::format(
        "the store at {} is not empty. --replace drops what it holds; `export` and `import` merge two stores",
        store.label));
  }

  // The store keeps its own key list by default, since that may have revoked a key that the file still
  // admits.
  const bool wants_keys = options.replaces_keys || std::ranges::none_of(outgoing, is_about_access);
  bool takes_keys = false;
  read_backup(path, [&](BackupFrame& frame) {
    const bool is_access = is_about_access(frame.key);
    takes_keys = takes_keys || (is_access && wants_keys);
    if (!is_access || wants_keys) restoration.stage(frame);
  });

  std::erase_if(outgoing, [&](const std::string& key) {
    return !is_data(key) && !(takes_keys && is_about_access(key));
  });
  restoration.swap(outgoing);
  return takes_keys;
}

}  // namespace tunefarm
