#pragma once

#include <map>
#include <string>

namespace tunefarm::kernels {

using Words = std::map<std::string, std::string>;

// Returns the template `name` from kernels/templates with each ${WORD} replaced. If a word has a line to
// itself, the lines of its value get that line's indentation, except for preprocessor directives. Throws
// std::out_of_range for an unknown template or word.
std::string fill_template(const std::string& name, const Words& words);

}  // namespace tunefarm::kernels
