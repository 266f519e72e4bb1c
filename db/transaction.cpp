#include "db/transaction.h"

#include <algorithm>

namespace tunefarm {

void Transaction::add(Write write) {
  ++writes_added_;
  bytes_added_ += write.bytes.size();
  if (write.kind == Write::Kind::kAppend) {
    appended_[write.name].push_back(std::move(write.bytes));
    return;
  }

  // An earlier change to the record settles whether it is absent.
  Changes& changes = changes_[{write.collection, write.name}];
  const auto earlier = changes.find(write.id);
  if (write.kind == Write::Kind::kPutIfAbsent && earlier != changes.end()) {
    if (earlier->second.kind != Write::Kind::kErase) return;
    write.kind = Write::Kind::kPut;
  }
  changes[write.id] = {write.kind, std::move(write.bytes)};
}

// A commit is one Redis command, which has five words for a write. Redis 6 takes a million words and 1 GiB,
// and serves nobody else meanwhile. These limits leave most of that to the writes that cannot wait.
bool Transaction::is_full() const {
  constexpr size_t kMaxWrites = 20'000;
  constexpr size_t kMaxBytes = 32 << 20;
  return writes_added_ >= kMaxWrites || bytes_added_ >= kMaxBytes;
}

void Transaction::commit() {
  std::vector<Write> writes;
  for (auto& [key, changes] : changes_) {
    for (auto& [id, change] : changes)
      writes.push_back({change.kind, key.first, key.second, id, std::move(change.bytes)});
  }
  for (auto& [run, entries] : appended_) {
    for (std::string& entry : entries)
      writes.push_back({Write::Kind::kAppend, wire::Query::LOG, run, "", std::move(entry)});
  }

  changes_.clear();
  appended_.clear();
  writes_added_ = 0;
  bytes_added_ = 0;
  if (!writes.empty()) store_.apply(writes);
}

std::vector<std::string> Transaction::fetch(const wire::Query& query) {
  if (query.collection() == wire::Query::LOG) {
    const auto appended = appended_.find(query.name());
    return appended != appended_.end() ? fetch_log(query, appended->second) : store_.fetch(query);
  }
  const auto changes = changes_.find({query.collection(), query.name()});
  if (changes == changes_.end()) return store_.fetch(query);
  if (query.has_id()) return fetch_record(query, changes->second);
  if (query.has_all_ids()) return fetch_all_ids(query, changes->second);
  return fetch_all_records(query, changes->second);
}

std::vector<std::string> Transaction::fetch_log(const wire::Query& query,
                                                const std::vector<std::string>& appended) {
  const uint64_t stored_length = store_.log_length(query.name());
  const uint64_t length = stored_length + appended.size();
  if (query.has_length()) return {std::to_string(length)};

  // The stored entries come first, and the pending ones fill the rest of the range.
  const uint64_t first = query.range().first();
  const uint64_t end = std::min(length, first + query.range().count());
  std::vector<std::string> page = store_.fetch(query);
  for (uint64_t entry = std::max(first, stored_length); entry < end; ++entry)
    page.push_back(appended[entry - stored_length]);
  return page;
}

std::vector<std::string> Transaction::fetch_record(const wire::Query& query, const Changes& changes) {
  const auto found = changes.find(query.id());
  if (found == changes.end()) return store_.fetch(query);
  const Change& change = found->second;
  if (change.kind == Write::Kind::kErase) return {};
  if (change.kind == Write::Kind::kPutIfAbsent) {
    if (std::vector<std::string> stored = store_.fetch(query); !stored.empty()) return stored;
  }
  return {change.bytes};
}

std::vector<std::string> Transaction::fetch_all_ids(const wire::Query& query, const Changes& changes) {
  std::vector<std::string> ids = store_.fetch(query);
  std::erase_if(ids, [&](const std::string& id) { return changes.contains(id); });
  for (const auto& [id, change] : changes) {
    if (change.kind != Write::Kind::kErase) ids.push_back(id);
  }
  return ids;
}

// The store returns a collection's records without their ids, so each changed record is looked up, and is
// then recognised by its bytes.
std::vector<std::string> Transaction::fetch_all_records(const wire::Query& query, const Changes& changes) {
  std::vector<std::string> records = store_.fetch(query);
  wire::Query one = query;
  for (const auto& entry : changes) {
    one.set_id(entry.first);
    for (const std::string& outdated : store_.fetch(one)) {
      if (const auto found = std::ranges::find(records, outdated); found != records.end())
        records.erase(found);
    }
    for (std::string& current : fetch_record(one, changes)) records.push_back(std::move(current));
  }
  return records;
}

}  // namespace tunefarm
