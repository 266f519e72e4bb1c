#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <string>

#include "common/hash.h"
#include "common/wire/records.pb.h"
#include "problem/files.h"

namespace tunefarm {

// An LRU cache of a worker's problems, so that campaigns that take turns do not send theirs each time.
class ProblemCache {
 public:
  // Returns the problem and marks it as the most recently used, or returns null if it is not cached.
  std::shared_ptr<const wire::Problem> find(const std::string& hash) {
    const auto found = std::ranges::find(entries_, hash, &Entry::hash);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return found->problem;
  }

  // Returns the hashes of the cached data files, most of which an edited kernel shares with its earlier
  // version.
  [[nodiscard]] std::vector<std::string> known_files() const {
    std::vector<std::string> hashes;
    for (const auto& entry : data_files()) hashes.push_back(entry.first);
    return hashes;
  }

  // Adds a problem, and fills in the data files that were left out because they are cached. The problem is
  // not added if such a file has been evicted meanwhile.
  void add(const std::string& hash, wire::Problem problem) {
    const std::map<std::string, const std::string*> at_hand = data_files();
    for (wire::Problem::File& file : *problem.mutable_files()) {
      if (!file.contents().empty() || !is_data_file(file.path())) continue;
      if (at_hand.contains(file.hash())) {
        file.set_contents(*at_hand.at(file.hash()));
      } else if (file.hash() != hash_of("")) {
        return;
      }
    }
    const size_t bytes = problem.ByteSizeLong();
    entries_.push_front({hash, bytes, std::make_shared<const wire::Problem>(std::move(problem))});
    for (bytes_ += bytes; bytes_ > kMaxBytes || entries_.size() > kMaxEntries; entries_.pop_back()) {
      bytes_ -= entries_.back().bytes;
    }
  }

 private:
  static constexpr size_t kMaxBytes = 2 * kMaxProblemBytes;
  static constexpr size_t kMaxEntries = 16;

  struct Entry {
    std::string hash;
    size_t bytes;
    std::shared_ptr<const wire::Problem> problem;
  };

  [[nodiscard]] std::map<std::string, const std::string*> data_files() const {
    std::map<std::string, const std::string*> contents;
    for (const Entry& entry : entries_) {
      for (const wire::Problem::File& file : entry.problem->files()) {
        if (is_data_file(file.path())) contents.emplace(file.hash(), &file.contents());
      }
    }
    return contents;
  }

  std::list<Entry> entries_;  // the latest first
  size_t bytes_ = 0;
};

}  // namespace tunefarm
