#pragma once

#include "backends/accelerator.h"
#include "common/wire/messages.pb.h"
#include "worker/measure/subject.h"
#include "worker/phases.h"

namespace tunefarm {

// How often the measuring loop runs and verifies a subject. sampling.h and race.h decide when a time is known
// well enough.
struct MeasuringPolicy {
  // A first run that gives this many samples has warmed up by itself, and needs no other.
  size_t enough_first_samples = 3;
  // These are the numbers of a finalist's verified runs at each size, and on other inputs. Where runs are not
  // cheap, it gets one of each.
  size_t checks_at_each_size = 3;
  size_t checks_on_other_inputs = 2;
  // A racer's turns are verified until it has passed this many.
  size_t checks_of_a_racer = 12;
  // A winner that is wrong in one run of three passes this many only once in 3,000 times. Where runs are
  // cheap, it gets up to twice as many, for up to half of the race's time.
  size_t checks_of_a_winner = 20;
};

// The one measuring loop: it compiles, measures, checks or races, as the task says. A failure of a variant
// becomes the answer. Throws InputError where the problem is at fault.
wire::Answer perform_task(Subject& subject, const wire::Task& task, PhaseReporter& phases,
                          const MeasuringPolicy& policy = {});

// Returns the machine-bound failure that stands for std::bad_alloc.
VariantFailure lack_of_host_memory();

}  // namespace tunefarm
