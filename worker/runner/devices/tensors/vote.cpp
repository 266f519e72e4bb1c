#include "worker/runner/devices/tensors/vote.h"

#include <algorithm>
#include <map>

namespace tunefarm::tensors {

VoteResult hold_vote(size_t voters, size_t enough_lead, const Ballot& ballot) {
  std::map<size_t, std::vector<size_t>> by_answer;
  VoteResult result;
  for (size_t voter = 0; voter < voters; ++voter) {
    if (const std::optional<size_t> answer = ballot(voter)) by_answer[*answer].push_back(voter);
    result.groups.clear();
    for (const auto& entry : by_answer) result.groups.push_back(entry.second);
    std::ranges::stable_sort(result.groups, std::greater(), &std::vector<size_t>::size);

    const auto votes = [&](size_t place) {
      return place < result.groups.size() ? result.groups[place].size() : 0;
    };
    const size_t lead = votes(0) - votes(1);
    if (lead >= enough_lead || lead > voters - voter - 1) break;
  }
  return result;
}

}  // namespace tunefarm::tensors
