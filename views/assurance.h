#pragma once

#include <optional>
#include <string>

#include "common/json_value.h"
#include "common/profile.h"

// Shows what a winner was checked against, alike in every command and page.
namespace tunefarm {

// Returns why a result is not verified although its outputs were right, if there is such a reason.
inline std::optional<std::string> doubt_in(const std::optional<Assurance>& assurance) {
  return assurance ? assurance->doubt : std::nullopt;
}

// Returns an amount of declared work, or nothing if the time is in doubt, so that no rate is made of it.
inline std::optional<double> unless_in_doubt(std::optional<double> amount,
                                             const std::optional<Assurance>& assurance) {
  return doubt_in(assurance) ? std::nullopt : amount;
}

// Returns the member `checked`, which is null if nothing was recorded.
Json checked_json(const std::optional<Assurance>& assurance, const std::vector<Sizes>& own_sizes);
// Returns a few words for a table's cell, such as "against an independent reference; sanitized".
std::string checked_in_brief(const Assurance& assurance);

}  // namespace tunefarm
