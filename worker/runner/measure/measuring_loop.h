#pragma once

#include "backends/accelerator.h"
#include "common/wire/messages.pb.h"
#include "worker/phases.h"
#include "worker/runner/measure/subject.h"

namespace tunefarm {

// The one measuring loop: it compiles, measures, checks or races, as the task says, by kMeasuringPolicy. A
// failure of a variant becomes the answer. Throws InputError where the problem is at fault.
wire::Answer perform_task(SampledSubject& subject, const wire::Task& task, PhaseReporter& phases);
// An exact subject is evaluated once for each configuration. Its race has no order, so the lowest score wins.
wire::Answer perform_task(ExactSubject& subject, const wire::Task& task, PhaseReporter& phases);

// Returns the machine-bound failure that stands for std::bad_alloc.
VariantFailure lack_of_host_memory();

}  // namespace tunefarm
