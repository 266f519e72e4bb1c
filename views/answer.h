#pragma once

#include "choice/chain.h"
#include "choice/padding.h"
#include "common/json_value.h"

// What `best` answers, as text and as JSON. The choice must have an answer.
namespace tunefarm {

std::string answer_text(const Catalog& catalog, const Choice& choice, bool explains);
Json answer_json(const Catalog& catalog, const Choice& choice, bool explains);

// These take any choice.
std::string advice_for(const Choice& choice);
std::string steps_table(const Choice& choice);

std::string padding_text(const Padding& padding, const Sizes& sizes);
Json padding_json(const std::optional<Padding>& padding);

}  // namespace tunefarm
