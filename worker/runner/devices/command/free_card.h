#pragma once

#include "backends/backend.h"

namespace tunefarm::command {

// Throws std::runtime_error, with the driver's reason, if a program would get no context on the card. A child
// process tries, so that no driver is loaded into the caller, which must have only one thread.
void require_free_card(const FoundDevice& card);

}  // namespace tunefarm::command
