#pragma once

#include <string>
#include <vector>

#include "app/key_list.h"
#include "common/json_value.h"

namespace tunefarm {

// The text is the invitation itself, or is empty if that went to a file.
std::string invited_text(const app::Invited& invited);
Json invited_json(const app::Invited& invited);

std::string revoked_text(const std::string& name);
Json revoked_json(const std::string& name);

std::string keys_text(const std::vector<app::ListedKey>& keys);
Json keys_json(const std::vector<app::ListedKey>& keys);

}  // namespace tunefarm
