#pragma once

#include <functional>
#include <string>
#include <vector>

#include "db/redis.h"

// Reading and writing whole collections. All throw StoreError.
namespace tunefarm {

// Visits a hash page by page, each as ids and records in turns. An entry that is there throughout comes at
// least once.
void scan_hash(Redis& redis, const std::string& key, size_t page_size,
               const std::function<void(std::vector<Redis::Reply>& page)>& visit);

// The keys that begin with "tunefarm:", sorted.
std::vector<std::string> store_keys(Redis& redis);

// Writes that happen together, and only if what they were based on still holds.
class Transaction {
 public:
  using Words = std::vector<std::string>;

  explicit Transaction(Redis& redis) : redis_(redis) {}

  // A number is expected as its digits, and nil as no text.
  void expect(const Words& question, const std::string& answer);
  // Returns today's answer, and expects it.
  std::string watch(const Words& question);
  void add(const Words& write);

  // False, with nothing written, where an expectation fails.
  [[nodiscard]] bool commit();

 private:
  Redis& redis_;
  Words expectations_;
  Words writes_;
};

}  // namespace tunefarm
