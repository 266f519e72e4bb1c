#pragma once

#include <string>

#include "common/wire/messages.pb.h"

namespace tunefarm::dashboard {

// Returns gauges of the workers, campaigns and runs in Prometheus's text format.
std::string metrics_of(const wire::FromCoordinator::Status& status);

}  // namespace tunefarm::dashboard
