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
    if (query.shelf() == wire::Query::LOG) {
      const std::vector<std::string>& log = logs_[query.name()];
      if (query.has_length()) return {std::to_string(log.size())};
      for (size_t i = query.range().first(); i < log.size() && found.size() < query.range().count(); ++i)
        found.push_back(log[i]);
      return found;
    }
    const std::map<std::string, std::string>& shelf = shelves_[{query.shelf(), query.name()}];
    if (query.has_id()) return shelf.contains(query.id()) ? std::vector{shelf.at(query.id())} : found;
    for (const auto& [id, bytes] : shelf) found.push_back(query.has_all_ids() ? id : bytes);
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

 private:
  void apply(const std::vector<Write>& writes) override {
    const Fate fate = fate_of_a_commit();
    if (fate == Fate::kRefused) throw StoreError("the disk is full");
    for (const Write& write : writes) {
      if (write.kind == Write::Kind::kAppend) {
        logs_[write.name].push_back(write.bytes);
        continue;
      }
      std::map<std::string, std::string>& shelf = shelves_[{write.shelf, write.name}];
      if (write.kind != Write::Kind::kPutIfAbsent) shelf.erase(write.id);
      if (write.kind != Write::Kind::kErase) shelf.emplace(write.id, write.bytes);
    }
    if (fate == Fate::kWrittenButUnanswered) throw StoreError("the connection broke");
  }

  std::map<std::pair<wire::Query::Shelf, std::string>, std::map<std::string, std::string>> shelves_;
  std::map<std::string, std::vector<std::string>> logs_;
};

}  // namespace tunefarm::test
