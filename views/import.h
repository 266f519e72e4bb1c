#pragma once

#include <string>

#include "app/import.h"
#include "common/json_value.h"

namespace tunefarm {

std::string imported_text(const app::Imported& imported);
Json imported_json(const app::Imported& imported);

}  // namespace tunefarm
