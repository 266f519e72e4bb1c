#pragma once

#include <functional>
#include <optional>
#include <vector>

// Finds out which outputs most configurations agree on, by running as few as it can.
namespace tunefarm::tensors {

struct VoteResult {
  // The voters that gave each answer, the largest group first. There is none if no voter could run.
  std::vector<std::vector<size_t>> groups;

  // Returns whether more voters gave the first answer than any other.
  [[nodiscard]] bool has_winner() const {
    return groups.size() == 1 || (groups.size() > 1 && groups[0].size() > groups[1].size());
  }
};

// Runs one voter. It returns a number that is equal for equal outputs, or nothing if the voter fails.
using Ballot = std::function<std::optional<size_t>(size_t voter)>;

// Polls the voters in order, until an answer leads by `enough_lead` or cannot be caught up with. If a third
// of all configurations share one mistake, a lead of 8 elects it once in 250 times.
VoteResult hold_vote(size_t voters, size_t enough_lead, const Ballot& ballot);

}  // namespace tunefarm::tensors
