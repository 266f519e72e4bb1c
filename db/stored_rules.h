#pragma once

#include <map>
#include <string>

#include "db/store.h"

namespace tunefarm {

// Records of release e5c1650 do not say what they were verified against. The problem that the store has of
// them does. Each method gives its rules hash, or no text where that problem is gone or cannot be read.
class StoredRules {
 public:
  explicit StoredRules(StoreReader& store) : store_(store) {}

  const std::string& of_problem(const std::string& problem_hash);
  const std::string& of_campaign(const std::string& id);

 private:
  StoreReader& store_;
  std::map<std::string, std::string> by_problem_;
  std::map<std::string, std::string> by_campaign_;
};

}  // namespace tunefarm
