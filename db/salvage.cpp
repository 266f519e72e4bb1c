#include "db/salvage.h"

#include <fmt/format.h>

#include <set>

#include "common/wire/convert.h"
#include "db/bulk.h"
#include "db/redis_store.h"
#include "db/run_log.h"
#include "db/schema.h"

namespace tunefarm {
namespace {

using schema::key_of;
using wire::Query;

class Salvager {
 public:
  explicit Salvager(const RedisAddress& address)
      : store_(address), redis_(address), keys_(store_keys(redis_)) {}

  Salvage run() {
    drop_broken_logs();
    drop_problems_without_files();
    for (const std::string& name : names_on(Query::PROFILES)) keep_profiles_of(name);
    for (const std::string& id : store_.listed_orders()) {
      if (!store_.find_campaign(id)) redis_.run({"HDEL", key_of(Query::ORDERS), id});
    }
    salvage_.problems = store_.problem_names().size();
    salvage_.campaigns = store_.campaign_ids().size();
    return std::move(salvage_);
  }

 private:
  [[nodiscard]] std::vector<std::string> names_on(Query::Collection collection) const {
    const std::string stem = key_of(collection);
    std::vector<std::string> names;
    for (const std::string& key : keys_) {
      if (key.starts_with(stem)) names.push_back(key.substr(stem.size()));
    }
    return names;
  }

  // Returns whether a log is still usable. One that only lacks some measurements is, since those are made
  // again. One that refers to a missing trial is not, nor is one that should list its candidates and does
  // not.
  bool is_readable(const std::string& id, bool lists_candidates) {
    try {
      RunLog log;
      store_.read_log(id, Store::kWholeLog, [&](const wire::LogEntry& entry) { log.apply(entry); });
      return !lists_candidates || !log.is_search();
    } catch (const MalformedRecord&) {
      return false;
    }
  }

  void drop_broken_logs() {
    std::set<std::string> listed;
    for (const std::string& name : names_on(Query::RUNS)) {
      for (const wire::Run& run : store_.runs_of(name)) {
        if (run.is_listed() && !run.id().starts_with("summary:")) listed.insert(run.id());
      }
    }
    size_t dropped = 0;
    for (const std::string& id : names_on(Query::LOG)) {
      if (!is_readable(id, listed.contains(id)))
        dropped += static_cast<size_t>(redis_.run({"DEL", key_of(Query::LOG, id)}).integer);
    }
    if (dropped > 0)
      salvage_.losses.push_back(fmt::format("the trials of {} run(s), whose logs were incomplete", dropped));
  }

  void drop_problems_without_files() {
    for (const Redis::Reply& hash : redis_.run({"HKEYS", key_of(Query::PROBLEMS)}).items) {
      try {
        if (store_.find_problem(hash.text)) continue;
      } catch (const MalformedRecord&) {
        salvage_.changed_files.push_back(fmt::format("a stored file of '{}' has changed",
                                                     store_.find_problem_record(hash.text).value().main()));
      }
      redis_.run({"HDEL", key_of(Query::PROBLEMS), hash.text});
    }
  }

  // Counts a problem's profiles. They are found through its current source, so if that record is lost, this
  // recreates it from the newest profile.
  void keep_profiles_of(const std::string& name) {
    const std::vector<Profile> profiles = store_.profiles_of(name);
    salvage_.profiles += profiles.size();
    std::optional<wire::CurrentSource> current = store_.current_source(name);
    if (!current) {
      const Profile& newest = profiles.at(0);
      current.emplace().set_source_hash(newest.source_hash.stored());
      current->set_problem_hash(newest.problem_hash);
      *current->mutable_main_size() = to_wire(newest.sizes);
      redis_.run({"HSET", key_of(Query::CURRENT_SOURCES), name, current->SerializeAsString()});
    }
    if (source_in(*current).exists() && !store_.find_problem_record(current->problem_hash()))
      salvage_.losses.push_back(fmt::format("the source of '{}', which its next `tune` stores again", name));
  }

  RedisStore store_;
  Redis redis_;
  std::vector<std::string> keys_;
  Salvage salvage_;
};

}  // namespace

Salvage salvage_store(const RedisAddress& address) { return Salvager(address).run(); }

}  // namespace tunefarm
