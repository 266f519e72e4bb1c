#include "app/option_values.h"

#include <fmt/format.h>

#include <ctime>

#include "common/objective.h"
#include "common/text.h"
#include "problem/problem.h"

namespace tunefarm::app {
namespace {

// Splits the text into NAME=VALUE pairs. A separator within brackets or quotes is part of a value.
std::map<std::string, std::string> assignments_in(const std::string& text, std::string_view separators,
                                                  const Place& place) {
  std::vector<std::string> pieces(1);
  int depth = 0;
  bool is_quoted = false;
  for (const char letter : text) {
    is_quoted = is_quoted != (letter == '\'' || letter == '"');
    depth += (letter == '[' || letter == '(' || letter == '{' ? 1 : 0) -
             (letter == ']' || letter == ')' || letter == '}' ? 1 : 0);
    if (depth > 0 || is_quoted || separators.find(letter) == std::string_view::npos) {
      pieces.back() += letter;
    } else if (!pieces.back().empty()) {
      pieces.emplace_back();
    }
  }

  std::map<std::string, std::string> assignments;
  for (const std::string_view piece : pieces) {
    const size_t sign = piece.find('=');
    if (sign == std::string_view::npos ||
        !assignments.emplace(trimmed(piece.substr(0, sign)), trimmed(piece.substr(sign + 1))).second) {
      throw InputError(
          place, fmt::format("expected NAME=VALUE, or several with commas and other names, not '{}'", text));
    }
  }
  return assignments;
}

// Returns the position of an option's value among `names`. The first name is the default.
size_t index_of_choice(const std::string& option, const std::optional<std::string>& text,
                       const std::vector<std::string>& names) {
  if (!text) return 0;
  const auto found = std::ranges::find(names, lower_case(*text));
  if (found == names.end()) throw InputError(Place{"--" + option}, unknown_name(option, *text, names));
  return static_cast<size_t>(found - names.begin());
}

}  // namespace

double parse_seconds(const std::string& text, const std::string& flag) {
  static const std::map<std::string, double> units{{"ms", 1e-3}, {"s", 1},     {"m", 60},    {"min", 60},
                                                   {"h", 3600},  {"d", 86400}, {"w", 604800}};
  constexpr std::string_view kNumerals = "0123456789.";
  constexpr double kMaxSeconds = 1e9;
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
  if (!(seconds > 0 && seconds <= kMaxSeconds)) {
    throw InputError(
        Place{flag},
        fmt::format("expected a time above zero, such as 500ms, 60s, 5m, 1h30m or 7d, not '{}'", text));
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

Method parse_method(const MethodOptions& options) {
  const size_t objective = index_of_choice("objective", options.objective, objective_names());
  const bool is_cold = index_of_choice("cache", options.cache, {"warm", "cold"}) == 1;
  return {objective_names()[objective], is_cold, options.keeps_entry_layouts,
          options.allows_fp16_accumulation};
}

std::vector<Sizes> parse_sizes(const std::vector<std::string>& flags) {
  const Place place{"--size"};
  // Group the flags into grids, each of which maps names to unevaluated values. A repeated name begins the
  // next.
  std::vector<std::map<std::string, std::string>> grids;
  for (const std::string& flag : flags) {
    const auto given = assignments_in(flag, ",", place);
    if (grids.empty() ||
        std::ranges::any_of(given, [&](const auto& size) { return grids.back().contains(size.first); }))
      grids.emplace_back();
    grids.back().insert(given.begin(), given.end());
  }

  // Expand each grid into the Cartesian product of its values.
  std::vector<Sizes> all;
  for (const auto& grid : grids) {
    std::vector<Sizes> points(1);
    for (const auto& [name, text] : grid) {
      const Value value = Expression(text, place).evaluate(Scope());
      const Value::List values = value.is_list() ? value.list() : Value::List{value};
      if (values.empty()) throw InputError(place, fmt::format("'{}' has no values", name));
      if (all.size() + points.size() * values.size() > kMaxSizes)
        throw InputError(place, fmt::format("more than the limit of {} sizes", kMaxSizes));
      for (Sizes& point : std::exchange(points, {})) {
        for (const Value& each : values) {
          point[name] = Expression(each, place).whole_number({}, 0);
          points.push_back(point);
        }
      }
    }
    all.insert(all.end(), points.begin(), points.end());
  }
  return all;
}

Config parse_settings(const std::vector<std::string>& texts, const std::string& flag) {
  const Place place{flag};
  Config settings;
  for (const std::string& text : texts) {
    for (const auto& [name, value] : assignments_in(text, ", ", place)) {
      const bool is_of_module = value.starts_with('{') || name.find(':') != std::string::npos;
      if (is_of_module && value.find_first_of("'\"") != 0) {
        settings.emplace_back(name, Value(value));
        continue;
      }
      const Expression expression(value, place);
      settings.emplace_back(name, expression.names().empty() ? expression.evaluate(Scope()) : Value(value));
    }
  }
  return settings;
}

Sizes parse_one_size(const std::vector<std::string>& flags) {
  const std::vector<Sizes> all = parse_sizes(flags);
  if (all.size() > 1) {
    throw InputError(Place{"--size"}, "this command takes one size; a name is given twice, or with a list");
  }
  return all.empty() ? Sizes() : all[0];
}

}  // namespace tunefarm::app
