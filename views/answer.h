#pragma once

#include "choice/chain.h"
#include "choice/padding.h"
#include "common/json_value.h"

// Formats what `best` answers, as text and as JSON.
namespace tunefarm {

// Both require a choice that has an answer. `explains` adds the steps of the fall-back chain.
std::string answer_text(const Catalog& catalog, const Choice& choice, bool explains);
Json answer_json(const Catalog& catalog, const Choice& choice, bool explains);

// Returns what the user can do to get a better answer, or an empty string. The choice need not have an
// answer.
std::string advice_for(const Choice& choice);
// Returns a table of the steps of the fall-back chain. The choice need not have an answer.
std::string steps_table(const Choice& choice);

std::string padding_text(const Padding& padding, const Sizes& sizes);
Json padding_json(const std::optional<Padding>& padding);

}  // namespace tunefarm
