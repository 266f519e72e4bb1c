#pragma once

#include <optional>
#include <string>

#include "choice/chain.h"
#include "choice/padding.h"
#include "common/json_value.h"

// Formats what `best` answers, as text and as JSON.
namespace tunefarm {

// Both require a choice that has an answer. `explains` adds the steps of the fall-back chain.
std::string answer_text(const Catalog& catalog, const Choice& choice, bool explains);
Json answer_json(const Catalog& catalog, const Choice& choice, bool explains);

// These say why a choice has no answer, and which padding would give it one.
std::string no_answer_text(const Catalog& catalog, const Choice& choice,
                           const std::optional<Padding>& padding);
Json no_answer_json(const Padding& padding);

// Returns what the user can do to get a better answer, if anything. The choice need not have an answer.
std::optional<std::string> advice_for(const Choice& choice);
// Returns why an answer is not verified although it has passed its checks, if that is so.
std::optional<std::string> caveat_for(const Choice& choice);
// Returns a table of the steps of the fall-back chain. The choice need not have an answer.
std::string steps_table(const Choice& choice);

}  // namespace tunefarm
