#pragma once

#include <string>

#include "app/backup.h"
#include "common/json_value.h"

namespace tunefarm {

std::string backup_text(const app::BackupSummary& summary);
Json backup_json(const app::BackupSummary& summary);

}  // namespace tunefarm
