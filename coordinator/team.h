#pragma once

#include <optional>
#include <string>

#include "common/text.h"

namespace tunefarm {

// The token that a `tune` shares with the workers that it started. A lab's workers are in no team.
using Team = std::optional<std::string>;

// Converts the `team` field of a message, which is empty for none.
inline Team team_from(const std::string& field) { return unless_empty(field); }

}  // namespace tunefarm
