#pragma once

#include <string>

#include "common/json_value.h"
#include "common/wire/messages.pb.h"

// Formats the fleet and its campaigns as JSON and as text.
namespace tunefarm {

bool has_ended(const wire::Progress& campaign);
std::string state_name(const wire::Progress& campaign);
std::string state_name(const wire::WorkerStatus& worker);
// Returns why the campaign is blocked, or an empty string if it is not.
std::string what_it_waits_for(const wire::Progress& campaign);

Json campaign_json(const wire::Progress& campaign);
Json json_of(const wire::WorkerStatus& worker);
Json status_json(const wire::FromCoordinator::Status& status, const std::string& coordinator);
std::string status_text(const wire::FromCoordinator::Status& status, const std::string& coordinator);

}  // namespace tunefarm
