#pragma once

#include "common/wire/messages.pb.h"

namespace tunefarm {

using Confinement = wire::ToRunner::Confinement;

// Takes all other rights from this process and its descendants, for good. It must have only one thread, as
// the others would keep theirs. Throws std::system_error.
void confine_to(const Confinement& confinement);

}  // namespace tunefarm
