#pragma once

#include <map>

#include "db/redis.h"
#include "db/store.h"

namespace tunefarm::test {

// A store for driving the coordinator's core without a server.
class MemoryStore final : public Store {
 public:
  std::map<std::string, wire::Outcome> outcomes;
  std::map<std::string, std::vector<wire::LogEntry>> logs;
  std::map<std::string, std::vector<wire::Run>> runs;
  std::map<std::string, std::string> tokens;
  std::map<std::string, Profile> profiles;
  bool refuses_writes = false;

  std::optional<wire::Outcome> find_outcome(const std::string& key) override { return find(outcomes, key); }
  std::string fresh_token(const std::string& identity) override { return tokens[identity]; }

  std::vector<wire::Run> runs_of(const std::string& name) override { return runs[name]; }
  uint64_t log_length(const std::string& run) override { return logs[run].size(); }

  void read_log(const std::string& run, uint64_t most_entries,
                const std::function<void(const wire::LogEntry&)>& visit) override {
    for (size_t i = 0; i < std::min(most_entries, log_length(run)); ++i) visit(logs[run][i]);
  }

  std::optional<Profile> find_profile(const std::string& name, const std::string& source_hash,
                                      const Descriptor& device, const Sizes& sizes) override {
    return find(profiles, name + source_hash + device.device_class() + to_string(sizes));
  }

  void commit(const Batch& batch) override {
    if (refuses_writes) throw StoreError("the disk is full");
    for (const auto& [key, outcome] : batch.outcomes) outcomes[key] = outcome;
    for (const auto& [run, entry] : batch.log) logs[run].push_back(entry);
    for (const auto& entry : batch.runs) {
      std::erase_if(runs[entry.first], [&](const wire::Run& run) { return run.id() == entry.second.id(); });
      runs[entry.first].push_back(entry.second);
    }
    for (const auto& [identity, token] : batch.fresh_tokens) tokens[identity] = token;
    for (const Profile& profile : batch.withdrawn_profiles) profiles.erase(key_of(profile));
    for (const Profile& profile : batch.profiles) profiles[key_of(profile)] = profile;
  }

 private:
  static std::string key_of(const Profile& p) {
    return p.name + p.source_hash + p.device.device_class() + to_string(p.sizes);
  }

  template <class Record>
  static std::optional<Record> find(const std::map<std::string, Record>& records, const std::string& key) {
    const auto found = records.find(key);
    return found != records.end() ? std::optional(found->second) : std::nullopt;
  }
};

}  // namespace tunefarm::test
