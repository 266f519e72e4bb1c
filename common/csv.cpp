#include "common/csv.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tunefarm {
namespace {

// Formats a cell as RFC 4180 says. A leading apostrophe keeps a spreadsheet from reading text as a formula.
std::string csv_cell(const Value& value) {
  if (!value.is_text()) return value.repr();
  std::string text = value.text();
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(text.begin(), '\'');
  if (text.find_first_of(",;\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

// Removes the first cell from the text, up to one of the `endings`, and returns it without its quotes and the
// spaces around it.
std::string take_cell(std::string_view& text, std::string_view endings) {
  const auto without_spaces = [](std::string_view rest) {
    return rest.substr(std::min(rest.find_first_not_of(' '), rest.size()));
  };
  text = without_spaces(text);
  if (!text.starts_with('"')) {
    const std::string_view cell = text.substr(0, text.find_first_of(endings));
    text.remove_prefix(cell.size());
    return std::string(cell.substr(0, cell.find_last_not_of(' ') + 1));
  }

  std::string cell;
  for (text.remove_prefix(1); !text.empty(); text.remove_prefix(1)) {
    if (text.starts_with("\"\"")) {
      text.remove_prefix(1);
    } else if (text.starts_with('"')) {
      const std::string_view rest = without_spaces(text.substr(1));
      if (rest.empty() || endings.find(rest.front()) != std::string_view::npos) {
        text = rest;
        break;
      }
    }
    cell += text.front();
  }
  return cell;
}

}  // namespace

CsvWriter::CsvWriter(const std::vector<Config>& samples) {
  Config header;
  for (const Config& row : samples) {
    for (const auto& cell : row) {
      if (std::ranges::count(columns_, cell.first) > 0) continue;
      columns_.push_back(cell.first);
      header.emplace_back(cell.first, cell.first);
    }
  }
  add(header);
}

void CsvWriter::add(const Config& row) {
  std::vector<std::string> cells(columns_.size());
  for (const auto& [name, value] : row) {
    cells.at(static_cast<size_t>(std::ranges::find(columns_, name) - columns_.begin())) = csv_cell(value);
  }
  text_ += fmt::format("{}\r\n", fmt::join(cells, ","));
}

Config with_settings(Config row, const Sizes& sizes, const Config& config) {
  for (const auto& [name, size] : sizes) row.emplace_back("size." + name, size);
  for (const auto& [name, value] : config) {
    const bool is_taken = std::ranges::count(row, name, &Config::value_type::first) > 0;
    row.emplace_back(is_taken ? "parameter." + name : name, value);
  }
  return row;
}

std::vector<CsvRow> read_csv(std::string_view text, char separator) {
  const std::string endings{separator, '\r', '\n'};
  std::vector<CsvRow> rows;
  for (int line = 1; !text.empty(); ++line) {
    std::vector<std::string> cells{take_cell(text, endings)};
    while (text.starts_with(separator)) {
      text.remove_prefix(1);
      cells.push_back(take_cell(text, endings));
    }
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
    if (!std::ranges::all_of(cells, &std::string::empty)) rows.push_back({line, std::move(cells)});
  }
  return rows;
}

}  // namespace tunefarm
