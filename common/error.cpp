#include "common/error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace tunefarm {
namespace {

constexpr size_t kLongestComparedName = 64;
constexpr size_t kMaxListedNames = 24;

// Returns the Levenshtein distance, ignoring letter case.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const unsigned char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[j - 1]));
      const size_t distance = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = row[j];
      row[j] = distance;
    }
  }
  return row.back();
}

}  // namespace

InputError::InputError(const Place& place, const std::string& cause)
    : std::runtime_error(place.line ? fmt::format("{}:{}: {}", place.file, *place.line, cause)
                                    : fmt::format("{}: {}", place.file, cause)) {}

std::string unknown_name(const std::string& kind, const std::string& name,
                         const std::vector<std::string>& known) {
  const std::string shown = name.substr(0, kLongestComparedName);
  std::string message = fmt::format("unknown {} '{}'", kind, shown);
  if (known.empty()) return message;
  // Of two that are equally near, one with the same letters wins, as those are often swapped in typing.
  const auto nearest = std::ranges::min_element(known, {}, [&](const std::string& each) {
    return std::pair(edit_distance(shown, each), !std::ranges::is_permutation(shown, each));
  });
  if (edit_distance(shown, *nearest) <= std::max<size_t>(2, nearest->size() / 2) ||
      known.size() > kMaxListedNames) {
    return fmt::format("{}; did you mean '{}'?", message, *nearest);
  }
  return fmt::format("{}; known: {}", message, fmt::join(known, ", "));
}

}  // namespace tunefarm
