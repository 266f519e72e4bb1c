#pragma once

#include <memory>
#include <string>

#include "coordinator/pipeline/build.h"
#include "coordinator/run/run.h"

namespace tunefarm {

class Campaign;

// A job, with the run and the campaign to which its result belongs.
struct Assignment {
  Job job;
  std::shared_ptr<const Problem> problem;
  std::string campaign_id;
  std::weak_ptr<Run> run;  // expires once the result is no longer wanted
  Campaign* campaign;      // valid until `run` expires
};

// A build, with the problem that its worker may ask for.
struct BuildOrder {
  std::weak_ptr<Build> build;  // expires once the program is no longer wanted
  std::shared_ptr<const Problem> problem;
};

}  // namespace tunefarm
