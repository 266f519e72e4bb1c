#pragma once

#include <map>

#include "db/store.h"

namespace tunefarm::test {

// A store for driving the coordinator's core without a server.
class MemoryStore final : public Store {
 public:
  enum class Fate : uint8_t { kWritten, kRefused, kWrittenButUnanswered };
  std::function<Fate()> fate_of_a_commit = [] { return Fate::kWritten; };

  std::vector<std::string> fetch(const wire::Query& query) override {
    std::vector<std::string> found;
    if (query.collection() == wire::Query::LOG) {
      const std::vector<std::string>& log = logs_[query.name()];
      if (query.has_length()) return {std::to_string(log.size())};
      for (size_t i = query.range().first(); i < log.size() && found.size() < query.range().count(); ++i)
        found.push_back(log[i]);
      return found;
    }
    const std::map<std::string, std::string>& collection = collections_[{query.collection(), query.name()}];
    if (query.has_id())
      return collection.contains(query.id()) ? std::vector{collection.at(query.id())} : found;
    for (const auto& [id, bytes] : collection) found.push_back(query.has_all_ids() ? id : bytes);
    return found;
  }

  // Of all runs.
  [[nodiscard]] std::vector<wire::LogEntry> entries() const {
    std::vector<wire::LogEntry> all;
    for (const auto& log : logs_) {
      for (const std::string& bytes : log.second) parse_record(bytes, all.emplace_back());
    }
    return all;
  }

  void apply(const std::vector<Write>& writes) override {
    const Fate fate = fate_of_a_commit();
    if (fate == Fate::kRefused) throw StoreError("the disk is full");
    for (const Write& write : writes) {
      if (write.kind == Write::Kind::kAppend) {
        logs_[write.name].push_back(write.bytes);
        continue;
      }
      std::map<std::string, std::string>& collection = collections_[{write.collection, write.name}];
      if (write.kind != Write::Kind::kPutIfAbsent) collection.erase(write.id);
      if (write.kind != Write::Kind::kErase) collection.emplace(write.id, write.bytes);
    }
    if (fate == Fate::kWrittenButUnanswered) throw StoreError("the connection broke");
  }

 private:
  std::map<std::pair<wire::Query::Collection, std::string>, std::map<std::string, std::string>> collections_;
  std::map<std::string, std::vector<std::string>> logs_;
};

}  // namespace tunefarm::test
