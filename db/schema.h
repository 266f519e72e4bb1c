#pragma once

#include <array>
#include <string>

#include "common/wire/messages.pb.h"

// The names of the store's keys; docs/store.md says what they hold.
namespace tunefarm::schema {

inline constexpr std::string_view kVersion = "1";
inline constexpr std::string_view kPrefix = "tunefarm:";

inline constexpr const char* kSchema = "tunefarm:schema";
inline constexpr const char* kLeadership = "tunefarm:seat";
inline constexpr const char* kEpoch = "tunefarm:epoch";
inline constexpr const char* kMembers = "tunefarm:members";
inline constexpr const char* kMembersVersion = "tunefarm:members-version";
inline constexpr const char* kSecret = "tunefarm:secret";
inline constexpr const char* kAddresses = "tunefarm:addresses";
// Holds a token that changes whenever logs are changed other than by appending, as by a prune or a restore.
inline constexpr const char* kRewrite = "tunefarm:rewrite";
// Holds the id of the folder in which a private store was last opened.
inline constexpr const char* kFolder = "tunefarm:folder";
// A restore writes each key under this prefix until the whole backup has arrived.
inline constexpr const char* kStaging = "tunefarm:restoring:";

// Returns the Redis key of a collection. `name` is the problem or run, for collections that have a key for
// each.
inline std::string key_of(wire::Query::Collection collection, const std::string& name = "") {
  // The stems are in the order of the collections' enum values.
  constexpr std::array<const char*, 16> kStems{
      "outcomes", "fresh",    "runs:", "log:",    "profiles:", "leaders:", "current",     "campaigns",
      "orders",   "problems", "files", "devices", "history:",  "pins:",    "portfolios:", "starts:"};
  return std::string(kPrefix).append(kStems.at(static_cast<size_t>(collection) - 1)).append(name);
}

// Returns how the keys begin of the outcomes that a campaign keeps for itself. No log has to hold those, so
// a prune knows them by their keys.
inline std::string outcome_prefix_of(const std::string& campaign) { return "campaign:" + campaign + ":"; }

}  // namespace tunefarm::schema
