#pragma once

#include <string>
#include <vector>

#include "common/json_value.h"
#include "common/profile.h"

// The words and the JSON that say what a variant was checked against, for commands, bundles and applications.
namespace tunefarm {

// Returns the names of Assurance::Reference, in the order of its enumerators.
const std::vector<std::string>& reference_names();
// Returns the name of the kind of reference, or "unknown" if it was not recorded. The text lasts for good.
const char* reference_name(const std::optional<Assurance>& assurance);
// Returns a phrase such as "an independent reference".
const char* in_words(Assurance::Reference reference);

// Returns text such as "n=1; n=7; n=1003", which ends in a count where there are many.
std::string list_of_sizes(const std::vector<Sizes>& all);

// Returns up to three sentences: on the reference and the inputs, on the sizes, and on the sanitizer.
// `own_sizes` are those of the problem's own at which the variant passed. A doubt is left to the caller.
std::vector<std::string> sentences_of(const Assurance& assurance, const std::vector<Sizes>& own_sizes);

Json json_of(const std::vector<Sizes>& all);
Json json_of(const CheckRecord& check);
// Returns an object with every member of a check's too. Those are null if there was no check.
Json json_of(const Assurance& assurance);

}  // namespace tunefarm
