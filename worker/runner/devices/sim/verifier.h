#pragma once

#include <list>
#include <set>

#include "simulator/accelerator.h"
#include "worker/runner/measure/workload.h"

namespace tunefarm::sim {

// Checks a variant for wrong results, data races and out-of-bounds accesses, at those of a problem's sizes
// that are small enough to interpret.
class Verifier {
 public:
  struct Candidate {
    std::shared_ptr<const Problem> problem;
    Sizes tuned;
    Config config;
    Config baseline;
    bool is_finalist = false;  // a finalist is allowed many more instructions
    uint64_t instructions_of_a_timeout = 0;
    double longest_item = 0;    // the most instructions of a work-item at the tuned size
    bool tests_worker = false;  // a mistake in the problem must then not be held against the worker
  };

  // Verifies the candidate, and returns the sizes at which it passed. `bench` must refer to `accelerator`.
  // Throws VariantFailure, or InputError if no size is small enough.
  std::vector<Sizes> verify(const Bench& bench, InterpretingAccelerator& accelerator,
                            const Candidate& candidate);

 private:
  class Attempt;

  std::string problem_hash_;
  std::list<Workload> workloads_;
  std::set<Sizes> too_long_;  // sizes at which the reference takes too long
};

}  // namespace tunefarm::sim
