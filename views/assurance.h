#pragma once

#include <optional>
#include <string>

#include "choice/result_json.h"
#include "common/profile.h"

// Shows what a winner was checked against, alike in every command and page.
namespace tunefarm {

// Returns a few words for a table's cell, such as "against an independent reference; sanitized".
std::string checked_in_brief(const Assurance& assurance);

}  // namespace tunefarm
