#pragma once

#include <string>
#include <vector>

#include "coordinator/run/run.h"

// These functions choose the configurations that a campaign measures besides those that its searches propose.
namespace tunefarm {

using CandidateList = std::vector<RunCandidate>;

bool is_among(const CandidateList& candidates, const Config& config);

// Returns those that raced in a finished run, with their times, the winner first.
CandidateList leaders_in(const Run& run);
// Returns a finished search's best few. The baseline races with the finalists, but is included only if it
// ranks among them.
CandidateList finalists_of_search(const Run& search);
// Returns a finished search's baseline with its time, if it raced.
std::optional<RunCandidate> raced_baseline_of(const Run& search);

// Returns the candidates that can run on the device at this size, in order and without duplicates.
CandidateList fitting(const CandidateList& candidates, const Problem& problem, const Sizes& sizes,
                      const Descriptor& device);

// Returns the stored winner of this device model at this size, followed by its runners-up. Of several
// profiles it uses the one that `best` prefers. The list is empty if there is no winner that can run.
CandidateList stored_leaders(const std::vector<Profile>& profiles, const Problem& problem, const Sizes& sizes,
                             const Descriptor& device);

// Appends this model's pinned configurations to the leaders, so that a recheck refreshes those too. Returns
// an empty list if there are no leaders.
CandidateList with_pins(CandidateList leaders, const std::vector<Pin>& pins, const Problem& problem,
                        const Sizes& sizes, const Descriptor& device);

// The result of timing the stored leaders again.
struct Recheck {
  bool has_moved;  // the winner fails, is clearly beaten, or takes a very different time
  std::string finding;
};
// Judges a finished run of the stored leaders, whose first candidate is the stored winner.
Recheck judge_leaders(const Run& run);

// Returns the leaders that are worth measuring at every size. `leaders` and `weights` have an entry for each
// size; a weight says how much that size's leaders count.
CandidateList pool_of(const std::vector<CandidateList>& leaders, const std::vector<double>& weights);

// Returns a few leaders of other models of this device type: the winners before the runners-up, and the most
// closely related models first. A device that borrows from all these models then has the leaders' times on
// each.
CandidateList foreign_leaders(const std::vector<Profile>& profiles, const Problem& problem,
                              const Sizes& sizes, const Descriptor& device);

}  // namespace tunefarm
