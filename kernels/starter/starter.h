#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kernels/starter/guesses.h"

namespace tunefarm::starter {

// Guesses a problem for one kernel of a source whose includes are in place. `place` names the source's file,
// whose ending gives the language. If no `kernel` is named, it chooses one. On any text it takes a bounded
// time and stack, and returns or throws InputError.
Guesses guess_from(std::string_view text, const std::optional<std::string>& kernel, const Place& place);

// Returns the commented problem file, which refers to the source as `source_path`.
std::string problem_file_of(const Guesses& guesses, const std::string& source_path);

}  // namespace tunefarm::starter
