#pragma once

#include <string>
#include <string_view>

#include "common/error.h"

namespace tunefarm {

// Bytes that are not gzipped come back as they are; a stream that is cut short gives what it has.
// Throws InputError for a damaged one, and for more than `max_bytes`.
std::string gunzip(std::string_view bytes, size_t max_bytes, const Place& place);
std::string gzip(std::string_view bytes);

}  // namespace tunefarm
