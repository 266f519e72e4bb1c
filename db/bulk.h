#pragma once

#include <functional>
#include <string>
#include <vector>

#include "db/redis.h"

// Reads and writes whole collections. All functions here throw StoreError.
namespace tunefarm {

// Visits a Redis hash page by page; a page holds alternating ids and records. An entry that exists throughout
// the scan is visited at least once.
void scan_hash(Redis& redis, const std::string& key, size_t page_size,
               const std::function<void(std::vector<Redis::Reply>& page)>& visit);

// Returns the keys that begin with "tunefarm:", sorted.
std::vector<std::string> store_keys(Redis& redis);

// Redis commands that are applied together, and only if the reads that they were based on still give the same
// answers (optimistic concurrency control).
class ConditionalWrite {
 public:
  using Words = std::vector<std::string>;

  explicit ConditionalWrite(Redis& redis) : redis_(redis) {}

  // Requires the command `question` to give `answer` at commit. Write an integer reply as its digits, and nil
  // as an empty string.
  void expect(const Words& question, const std::string& answer);
  // Runs `question` now, returns its answer, and requires the same answer at commit.
  std::string watch(const Words& question);
  // Queues a command to run at commit.
  void add(const Words& write);

  // Applies the writes. Returns false, with nothing written, if an expectation fails.
  [[nodiscard]] bool commit();

 private:
  Redis& redis_;
  Words expectations_;
  Words writes_;
};

}  // namespace tunefarm
