#pragma once

#include <string>

#include "problem/source.h"

// A generated reference may be replaced by a faster one that computes the same. Its last line then names its
// predecessor, so that results which were verified against that one stay fresh. Any edit voids the line.
namespace tunefarm {

// Returns the line by which `successor` names `predecessor`, once it is added to the end of its file.
std::string succession_line(const Source& successor, const Source& predecessor);
// Returns the hash of the source's predecessor if its last line names one, and its own hash otherwise.
std::string lasting_hash_of(const Source& source);

}  // namespace tunefarm
