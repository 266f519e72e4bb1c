#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "db/store_writer.h"

namespace tunefarm {

// A view of a store in which writes take effect at once, though they reach the store only at commit(). Every
// read passes through fetch(), which lays the pending writes over the stored records, so none can be stale.
// It does not isolate its reads from other writers.
class Transaction final : public StoreReader, public StoreWriter {
 public:
  // The store must outlive this.
  explicit Transaction(Store& store) : store_(store) {}

  std::vector<std::string> fetch(const wire::Query& query) override;

  // Returns whether so much is pending that work which can wait should be left for after the commit. Writes
  // are still accepted.
  [[nodiscard]] bool is_full() const;
  // Applies the pending writes atomically, if there are any, and returns once they are on disk. It leaves the
  // transaction empty, even if it throws StoreError.
  void commit();

 private:
  // The net effect of the pending writes on one record.
  struct Change {
    Write::Kind kind;
    std::string bytes;
  };
  using Changes = std::map<std::string, Change>;                          // by id
  using CollectionKey = std::pair<wire::Query::Collection, std::string>;  // with the problem's name

  void add(Write write) override;

  std::vector<std::string> fetch_log(const wire::Query& query, const std::vector<std::string>& appended);
  std::vector<std::string> fetch_record(const wire::Query& query, const Changes& changes);
  std::vector<std::string> fetch_all_ids(const wire::Query& query, const Changes& changes);
  std::vector<std::string> fetch_all_records(const wire::Query& query, const Changes& changes);

  Store& store_;
  std::map<CollectionKey, Changes> changes_;
  std::map<std::string, std::vector<std::string>> appended_;  // log entries, by run
  // These two count all that was added since the last commit, including what was then overwritten.
  size_t writes_added_ = 0;
  size_t bytes_added_ = 0;
};

}  // namespace tunefarm
