#include "problem/calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>

#include "common/csv.h"
#include "common/text.h"
#include "problem/problem.h"

namespace tunefarm {
namespace {

constexpr const char* kCountColumn = "the count";

// Returns the size that a heading names, or kCountColumn, or nothing. Letter case matters only
// between sizes whose names differ in nothing else.
std::optional<std::string> meaning_of(const std::string& heading, const Sizes& base) {
  if (base.contains(heading)) return heading;
  const std::string lower = lower_case(heading);
  const auto is_it = [&](const Sizes::value_type& size) { return lower_case(size.first) == lower; };
  if (std::ranges::count_if(base, is_it) == 1) return std::ranges::find_if(base, is_it)->first;
  constexpr std::array<std::string_view, 5> kCountNames{"calls", "count", "counts", "frequency", "weight"};
  if (std::ranges::count(kCountNames, lower) > 0) return kCountColumn;
  return std::nullopt;
}

struct CallsHeader {
  char separator = ',';
  int line = 0;
  std::vector<std::string> headings;
  std::vector<std::optional<std::string>> meanings;

  [[nodiscard]] size_t known() const {
    return static_cast<size_t>(
        std::ranges::count_if(meanings, [](const auto& each) { return each.has_value(); }));
  }
};

// Finds the header and the separator: the row near the top, under any separator, that names the most known
// columns. At least one must be a size.
CallsHeader find_header(std::string_view text, const Sizes& base) {
  constexpr size_t kTopBytes = 64 << 10;
  CallsHeader best;
  for (const char separator : {',', ';', '\t', '|'}) {
    for (CsvRow& row : read_csv(text.substr(0, kTopBytes), separator)) {
      CallsHeader header{separator, row.line, std::move(row.cells)};
      for (const std::string& heading : header.headings) header.meanings.push_back(meaning_of(heading, base));
      const bool names_a_size = std::ranges::any_of(
          header.meanings, [&](const auto& name) { return name && base.contains(*name); });
      if (names_a_size && header.known() > best.known()) best = std::move(header);
    }
  }
  return best;
}

// Parses a cell as a non-negative integer. Thousands separators are refused, since "1.024" and "1,024" mean
// different numbers in different locales.
int64_t whole_number_in(const CsvRow& row, size_t column, const std::string& heading,
                        const std::string& file) {
  std::string_view cell = column < row.cells.size() ? trimmed(row.cells[column]) : "";
  const std::string_view typed = cell.substr(0, 40);
  if (cell.ends_with(".0") || cell.ends_with(",0")) cell.remove_suffix(2);
  const std::optional<int64_t> number = parse_number<int64_t>(cell);
  if (number && *number >= 0) return *number;
  const double scientific =
      cell.find_first_of("eE") != std::string_view::npos ? parse_number<double>(cell).value_or(-1) : -1;
  if (scientific >= 0 && scientific < 0x1p53 && scientific == std::floor(scientific))
    return static_cast<int64_t>(scientific);
  throw InputError(Place{file, row.line},
                   fmt::format("column '{}' needs a whole number in plain digits, not '{}'", heading, typed));
}

}  // namespace

Calls read_calls(std::string_view text, const std::string& file, const Sizes& base) {
  text = read_text(text, Place{file}, "CSV");
  const CallsHeader header = find_header(text, base);
  if (header.known() == 0) {
    throw InputError(Place{file}, fmt::format("no row is a header that names a size of the problem ({})",
                                              to_string(base)));
  }

  Calls calls;
  for (size_t column = 0; column < header.meanings.size(); ++column) {
    const std::optional<std::string>& meaning = header.meanings[column];
    if (!meaning && !header.headings[column].empty())
      calls.ignored_columns.push_back(header.headings[column]);
    if (meaning && std::ranges::count(header.meanings, meaning) > 1)
      throw InputError(Place{file, header.line}, fmt::format("two columns give {}", *meaning));
  }

  for (const CsvRow& row : read_csv(text, header.separator)) {
    if (row.line <= header.line || row.cells == header.headings || row.cells[0].starts_with("# ")) continue;
    const auto beyond = row.cells.begin() + std::min(std::ssize(row.cells), std::ssize(header.headings));
    if (!std::all_of(beyond, row.cells.end(), std::mem_fn(&std::string::empty)))
      throw InputError(Place{file, row.line}, "this row has more cells than the header");

    Sizes sizes = base;
    int64_t count = 1;
    for (size_t column = 0; column < header.meanings.size(); ++column) {
      const std::optional<std::string>& meaning = header.meanings[column];
      if (!meaning) continue;
      (*meaning == kCountColumn ? count : sizes[*meaning]) =
          whole_number_in(row, column, header.headings[column], file);
    }

    if (count > 0) calls.counts[sizes] += static_cast<double>(count);
    if (calls.counts.size() > kMaxSizes) {
      throw InputError(
          Place{file, row.line},
          fmt::format("it passes the limit of {} different sizes; keep those that take most time",
                      kMaxSizes));
    }
  }
  if (calls.counts.empty()) throw InputError(Place{file, header.line}, "no calls follow the header");
  return calls;
}

}  // namespace tunefarm
