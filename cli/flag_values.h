#pragma once

#include <string>
#include <vector>

#include "common/trial.h"
#include "common/wire/keys.h"

// All throw InputError.
namespace tunefarm::cli {

struct MethodFlags;

// "500ms", "60s", "1.5m", "2h", "1h30m", "7d"; a bare number is seconds.
double parse_seconds(const std::string& text, const std::string& flag);

// Such a time, or a moment of local time to come: "2027-01-04 08:00".
double seconds_until(const std::string& text, const std::string& flag);

constexpr const char* kDefaultAddress = "tcp://127.0.0.1:7411";
TcpAddress parse_address(const std::string& text, const std::string& flag);

// In lower case.
std::string parse_type(const std::string& text);

// Empty flags are the usual ones.
Method parse_method(const MethodFlags& flags);

// Each --size is "k=v" or "k=v,k=v". They add up to one size until a name repeats, which begins the next.
// Values that are lists stand for every combination of them.
std::vector<Sizes> parse_sizes(const std::vector<std::string>& flags);
Sizes parse_one_size(const std::vector<std::string>& flags);
// Each is "k=v" or several, with commas or spaces between them. A value that is no expression is text.
Config parse_settings(const std::vector<std::string>& texts, const std::string& flag);

}  // namespace tunefarm::cli
