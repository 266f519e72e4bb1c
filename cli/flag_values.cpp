#include "cli/flag_values.h"

#include <fmt/core.h>

#include <ctime>

#include "common/problem/problem.h"
#include "common/text.h"

namespace tunefarm::cli {

double parse_seconds(const std::string& text, const std::string& flag) {
  static const std::map<std::string, double> units{{"ms", 1e-3}, {"s", 1},    {"m", 60},
                                                   {"min", 60},  {"h", 3600}, {"d", 86400}};
  constexpr std::string_view kNumerals = "0123456789.";
  constexpr double kMostSeconds = 1e9;
  double seconds = parse_number<double>(text).value_or(0);
  for (std::string_view rest = seconds == 0 ? trimmed(text) : ""; !rest.empty();) {
    const size_t unit_start = std::min(rest.find_first_not_of(kNumerals), rest.size());
    const size_t unit_end = std::min(rest.find_first_of(kNumerals, unit_start), rest.size());
    const std::optional<double> number = parse_number<double>(rest.substr(0, unit_start));
    const auto unit =
        units.find(lower_case(std::string(trimmed(rest.substr(unit_start, unit_end - unit_start)))));
    if (!number || unit == units.end()) {
      seconds = 0;
      break;
    }
    seconds += *number * unit->second;
    rest.remove_prefix(unit_end);
  }
  if (!(seconds > 0 && seconds <= kMostSeconds)) {
    throw InputError(
        Place{flag},
        fmt::format("expected a time above zero, such as 500ms, 60s, 5m or 1h30m, not '{}'", text));
  }
  return seconds;
}

double seconds_until(const std::string& text, const std::string& flag) {
  if (text.find('-', 1) == std::string::npos) return parse_seconds(text, flag);
  for (const char* format : {"%F %R", "%FT%R", "%F %T", "%FT%T"}) {
    std::tm moment{.tm_isdst = -1};
    const char* rest = strptime(text.c_str(), format, &moment);
    if (rest == nullptr || *rest != '\0') continue;
    const double seconds = std::difftime(std::mktime(&moment), std::time(nullptr));
    if (seconds <= 0) throw InputError(Place{flag}, fmt::format("{} has passed", text));
    return seconds;
  }
  throw InputError(
      Place{flag},
      fmt::format("expected a time such as 60h, or a moment such as \"2027-01-04 08:00\", not '{}'", text));
}

TcpAddress parse_address(const std::string& text, const std::string& flag) {
  const std::optional<TcpAddress> address = TcpAddress::parse(text);
  if (!address) throw InputError(Place{flag}, fmt::format("expected tcp://HOST:PORT, not '{}'", text));
  return *address;
}

std::vector<Sizes> parse_sizes(const std::vector<std::string>& flags) {
  const Place place{"--size"};
  std::vector<Sizes> all;
  for (const std::string& flag : flags) {
    Sizes given;
    for (const std::string_view setting : split(flag, ',')) {
      const std::vector<std::string_view> sides = split(setting, '=');
      if (sides.size() != 2 || given.contains(std::string(trimmed(sides[0])))) {
        throw InputError(
            place,
            fmt::format("expected NAME=VALUE, or several with commas and other names, not '{}'", flag));
      }
      given[std::string(trimmed(sides[0]))] = Expression(std::string(sides[1]), place).whole_number({}, 0);
    }
    if (all.empty() ||
        std::ranges::any_of(given, [&](const auto& size) { return all.back().contains(size.first); })) {
      all.emplace_back();
    }
    all.back().merge(given);
  }
  if (all.size() > kMostSizes) {
    throw InputError(place, fmt::format("more than the limit of {} sizes", kMostSizes));
  }
  return all;
}

Sizes parse_one_size(const std::vector<std::string>& flags) {
  const std::vector<Sizes> all = parse_sizes(flags);
  if (all.size() > 1) {
    throw InputError(Place{"--size"}, "this command answers for one size; a name is given twice");
  }
  return all.empty() ? Sizes() : all[0];
}

}  // namespace tunefarm::cli
