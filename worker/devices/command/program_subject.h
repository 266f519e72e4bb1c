#pragma once

#include "worker/devices/command/session.h"

namespace tunefarm::command {

// One task, by the rules that hold for kernels. Throws InputError where the problem is at fault.
wire::Answer perform_program_task(CommandSession& session, const wire::Task& task, PhaseReporter& phases);

}  // namespace tunefarm::command
