#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/trial.h"
#include "common/wire/keys.h"

// Parsers for the values of options, which commands take as the user wrote them. All of them throw InputError
// for a bad value.
namespace tunefarm::app {

// The options that say how variants are measured and ranked.
struct MethodOptions {
  std::optional<std::string> objective;
  std::optional<std::string> cache;
  bool keeps_entry_layouts = false;
  bool allows_fp16_accumulation = false;
};

// Parses a positive duration such as "500ms", "60s", "1.5m", "1h30m" or "7d". A bare number is seconds.
double parse_seconds(const std::string& text, const std::string& flag);

// Returns the seconds until a deadline, which is a duration or a future local time like "2027-01-04 08:00".
double seconds_until(const std::string& text, const std::string& flag);

constexpr const char* kDefaultAddress = "tcp://127.0.0.1:7411";
TcpAddress parse_address(const std::string& text, const std::string& flag);

// Parses the measuring method. An absent option means the default.
Method parse_method(const MethodOptions& options);

// Parses --size flags, each "k=v" or "k=v,k=v". They add up to one size until a name repeats, which begins
// the next size. Lists of values expand to their Cartesian product.
std::vector<Sizes> parse_sizes(const std::vector<std::string>& flags);
// Parses flags that must give at most one size. Returns an empty size if there are no flags.
Sizes parse_one_size(const std::vector<std::string>& flags);
// Parses "k=v" settings, separated by commas or spaces. A value is evaluated as an expression, unless it
// contains a name or belongs to an HLO module; then it is kept as text.
Config parse_settings(const std::vector<std::string>& texts, const std::string& flag);

}  // namespace tunefarm::app
