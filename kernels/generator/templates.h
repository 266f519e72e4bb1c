#pragma once

#include <map>
#include <string>

namespace tunefarm::kernels {

using Words = std::map<std::string, std::string>;

// A file of kernels/templates with each ${WORD} replaced. One that has a line to itself keeps its
// indentation.
std::string fill_template(const std::string& name, const Words& words);

}  // namespace tunefarm::kernels
