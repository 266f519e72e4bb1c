#pragma once

#include <optional>
#include <string>

#include "choice/answer_json.h"

// Formats what `best` answers as text.
namespace tunefarm {

// The choice must have an answer. `explains` adds the steps of the fall-back chain.
std::string answer_text(const Catalog& catalog, const Choice& choice, bool explains);

// Says why a choice has no answer, and which padding would give it one.
std::string no_answer_text(const Catalog& catalog, const Choice& choice,
                           const std::optional<Padding>& padding);

// Returns why an answer is not verified although it has passed its checks, if that is so.
std::optional<std::string> caveat_for(const Choice& choice);
// Returns a table of the steps of the fall-back chain. The choice need not have an answer.
std::string steps_table(const Choice& choice);

}  // namespace tunefarm
