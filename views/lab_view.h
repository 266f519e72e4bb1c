#pragma once

#include <string>

#include "app/progress.h"
#include "common/json_value.h"

// Formats the fleet and its campaigns as JSON and as text.
namespace tunefarm {

std::string state_name(const wire::Progress& campaign);
std::string state_name(const wire::WorkerStatus& worker);

// Returns one line with the campaign's id, problem and state.
std::string campaign_state_text(const wire::Progress& campaign);
// Returns one line with the campaign's id alone, for a script to read.
std::string campaign_id_text(const wire::Progress& campaign);
Json campaign_json(const wire::Progress& campaign);
Json json_of(const wire::WorkerStatus& worker);
Json status_json(const wire::FromCoordinator::Status& status, const std::string& coordinator);
std::string status_text(const wire::FromCoordinator::Status& status, const std::string& coordinator);

}  // namespace tunefarm
