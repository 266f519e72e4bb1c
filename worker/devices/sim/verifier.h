#pragma once

#include <set>

#include "simulator/accelerator.h"
#include "worker/measure/workload.h"

namespace tunefarm::sim {

// Verifies results, races and bounds at those of a problem's sizes that are small enough to interpret.
class Verifier {
 public:
  struct Subject {
    std::shared_ptr<const Problem> problem;
    Sizes tuned;
    Config config;
    Config baseline;
    bool is_finalist = false;  // which is worth many more instructions
    uint64_t instructions_of_a_timeout = 0;
    double longest_item = 0;  // at the tuned size
  };

  // `bench` must be of this accelerator. Returns the sizes at which it passed. Throws VariantFailure, and
  // InputError where no size will do.
  std::vector<Sizes> verify(const Bench& bench, InterpretingAccelerator& accelerator, const Subject& subject);

 private:
  class Attempt;

  std::string problem_hash_;
  std::list<Workload> workloads_;
  std::set<Sizes> too_long_;  // for the reference
};

}  // namespace tunefarm::sim
