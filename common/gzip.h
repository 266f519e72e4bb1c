#pragma once

#include <string>
#include <string_view>

#include "common/error.h"

namespace tunefarm {

// Decompresses gzip data. Other bytes are returned unchanged, and a truncated stream gives what it has.
// Throws InputError if the stream is damaged, or unpacks to more than `max_bytes`.
std::string gunzip(std::string_view bytes, size_t max_bytes, const Place& place);
std::string gzip(std::string_view bytes);

}  // namespace tunefarm
