#pragma once

#include "choice/chain.h"
#include "choice/padding.h"
#include "common/json_value.h"

// What `best` answers as JSON, from the command and from the runtime library.
namespace tunefarm {

// Returns the answer's profile if the answer is its winner at exactly this size, and otherwise null.
const Profile* own_profile(const Answer& answer);
inline bool is_finished(const Answer& answer) {
  return answer.profile == nullptr || answer.profile->is_finished;
}
// Returns the trials of the answer's search, if that was cut short.
std::optional<size_t> cut_short_after(const Answer& answer);
// Returns what the user can do to get a better answer, if anything. The choice need not have an answer.
std::optional<std::string> advice_for(const Choice& choice);

// The choice must have an answer. `explains` adds the steps of the fall-back chain.
Json answer_json(const Catalog& catalog, const Choice& choice, bool explains);
// Says which padding would give an answer to a choice that has none.
Json no_answer_json(const Padding& padding);

}  // namespace tunefarm
