#pragma once

#include "simulator/interpreter.h"

namespace tunefarm::sim {

// The traced part of a launch: a few whole groups, and the first item of every group in a few waves. A wave
// is a set of groups that are resident together. Each member of a wave is assumed to do what one of the whole
// groups did, at its own addresses.
struct Sample {
  struct Whole {
    size_t number;
    GroupTrace trace;
  };
  struct Member {
    size_t number;
    size_t like = 0;   // the index in `wholes` of the group that it resembles
    double work = 1;   // its amount of work, relative to that group's
    GroupTrace start;  // its first item's trace; may have no warps if it is that whole group
  };
  struct Wave {
    std::vector<Member> members;
    double weight;  // the number of waves that it stands for
  };

  size_t groups;  // in the whole launch
  std::vector<Whole> wholes;
  std::vector<Wave> waves;    // in launch order, starting with the launch's first
  uint64_t instructions = 0;  // interpreted for the whole groups
  double longest_item = 0;    // the longest first item of those, in instructions, with skipped ones
};

// Samples a launch of `groups` work-groups, of which the GPU holds `resident` at once. `limit` is the maximum
// number of instructions for one whole group. Throws a Fault.
Sample take_sample(Tracer& tracer, const Extent& groups, size_t resident, uint64_t limit);

}  // namespace tunefarm::sim
