#pragma once

#include <map>
#include <string>

#include "db/store.h"

namespace tunefarm {

// Looks up the rules hash for records of release e5c1650, which do not say what they were verified against,
// in their stored problem. Each method returns the hash, or nothing if that problem is gone or
// unreadable. Results are cached.
class StoredVerificationRules {
 public:
  explicit StoredVerificationRules(StoreReader& store) : store_(store) {}

  const std::optional<std::string>& of_problem(const std::string& problem_hash);
  const std::optional<std::string>& of_campaign(const std::string& id);

 private:
  StoreReader& store_;
  std::map<std::string, std::optional<std::string>> by_problem_;
  std::map<std::string, std::optional<std::string>> by_campaign_;
};

}  // namespace tunefarm
