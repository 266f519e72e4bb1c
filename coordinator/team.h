#pragma once

#include <optional>
#include <string>

namespace tunefarm {

// The token that a `tune` shares with the workers that it started. A lab's workers are in no team.
using Team = std::optional<std::string>;

// Converts the `team` field of a message, which is empty for none.
inline Team team_from(const std::string& field) { return field.empty() ? std::nullopt : Team(field); }

}  // namespace tunefarm
