#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <string>

#include "common/problem/files.h"
#include "common/wire/records.pb.h"

namespace tunefarm {

// The problems that a worker used last, so that campaigns that take turns do not send theirs each time.
class ProblemCache {
 public:
  // Null where it is not here.
  std::shared_ptr<const wire::Problem> find(const std::string& hash) {
    const auto found = std::ranges::find(entries_, hash, &Entry::hash);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return found->problem;
  }

  void add(const std::string& hash, wire::Problem problem) {
    const size_t bytes = problem.ByteSizeLong();
    entries_.push_front({hash, bytes, std::make_shared<const wire::Problem>(std::move(problem))});
    for (bytes_ += bytes; bytes_ > kMostBytes || entries_.size() > kMostEntries; entries_.pop_back()) {
      bytes_ -= entries_.back().bytes;
    }
  }

 private:
  static constexpr size_t kMostBytes = 2 * kMostProblemBytes;
  static constexpr size_t kMostEntries = 16;

  struct Entry {
    std::string hash;
    size_t bytes;
    std::shared_ptr<const wire::Problem> problem;
  };
  std::list<Entry> entries_;  // the latest first
  size_t bytes_ = 0;
};

}  // namespace tunefarm
