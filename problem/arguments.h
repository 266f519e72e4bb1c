#pragma once

#include "common/backend_traits.h"
#include "problem/problem.h"
#include "problem/vocabulary.h"

// Reads a problem file's [arguments]. Mistakes throw InputError.
namespace tunefarm {

// Reads one argument. A struct or a tensor map may refer only to the arguments that the problem has so far.
Argument read_argument(const Field& table, const Vocabulary& names, const Problem& problem);

// Returns whether the table has the key, and that is true. Throws InputError if it is no boolean.
bool is_switched_on(const Field& table, const std::string& key);

// Returns the argument's index in Problem::arguments. Throws InputError at `named_in` for an unknown name.
size_t argument_index(const Problem& problem, const std::string& name, const Field& named_in);

// Throws InputError at the field unless the problem's back end has the capability. `what` begins the message.
void require_capability(const Problem& problem, Capability capability, const Field& field,
                        const std::string& what);

}  // namespace tunefarm
