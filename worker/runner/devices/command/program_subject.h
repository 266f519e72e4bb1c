#pragma once

#include "worker/runner/devices/command/session.h"

namespace tunefarm::command {

// Performs one task on a user's program, in the same measuring loop as kernels. Throws InputError if the
// problem is at fault.
wire::Answer perform_program_task(CommandSession& session, const wire::Task& task, PhaseReporter& phases);

}  // namespace tunefarm::command
