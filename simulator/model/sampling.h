#pragma once

#include "simulator/interpreter.h"

namespace tunefarm::sim {

// The traced part of a launch: a few whole groups, and the first item of those that are resident together in
// a few waves. Each of these is taken to do what a whole one did, at its own addresses.
struct Sample {
  struct Whole {
    size_t number;
    GroupTrace trace;
  };
  struct Member {
    size_t number;
    size_t like = 0;   // among the whole groups
    double work = 1;   // beside that one's
    GroupTrace start;  // has no warps where it is that very group
  };
  struct Wave {
    std::vector<Member> members;
    double weight;  // the waves that it stands for
  };

  size_t groups;  // of the launch
  std::vector<Whole> wholes;
  std::vector<Wave> waves;    // the launch's first, and then others in their order
  uint64_t instructions = 0;  // of the whole groups
  double longest_item = 0;    // in instructions, with those that were skipped
};

// `limit` is for one whole group. Throws a Fault.
Sample take_sample(Tracer& tracer, const Extent& groups, size_t resident, uint64_t limit);

}  // namespace tunefarm::sim
