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
// A token that changes whenever logs do anything but grow.
inline constexpr const char* kRewrite = "tunefarm:rewrite";
// The id of the folder in which a private store was last opened.
inline constexpr const char* kFolder = "tunefarm:folder";
// Precedes each key of a backup until all of it has arrived.
inline constexpr const char* kStaging = "tunefarm:restoring:";

inline std::string key_of(wire::Query::Collection collection, const std::string& name = "") {
  // In the order of the collections' numbers.
  constexpr std::array<const char*, 15> kStems{
      "outcomes", "fresh",    "runs:", "log:",    "profiles:", "leaders:", "current",    "campaigns",
      "orders",   "problems", "files", "devices", "history:",  "pins:",    "portfolios:"};
  return std::string(kPrefix).append(kStems.at(static_cast<size_t>(collection) - 1)).append(name);
}

}  // namespace tunefarm::schema
