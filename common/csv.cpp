#include "common/csv.h"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>

namespace tunefarm {
namespace {

// Formats a cell as RFC 4180 says. A leading apostrophe keeps a spreadsheet from reading text as a formula.
std::string csv_cell(const Value& value) {
  if (!value.is_text()) return value.repr();
  std::string text = value.text();
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(text.begin(), '\'');
  if (text.find_first_of(",;\"\r\n") == std::string::npos) return text;
  std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '\0');
  csv_write(quoted.data(), quoted.size(), text.data(), text.size());
  return quoted;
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
  struct Reading {
    std::vector<CsvRow> rows{{1, {}}};
    int last_ending = 0;
  } reading;
  const auto add_cell = [](void* bytes, size_t length, void* state) {
    static_cast<Reading*>(state)->rows.back().cells.emplace_back(static_cast<const char*>(bytes), length);
  };
  const auto end_row = [](int ending, void* state) {
    auto& [rows, last_ending] = *static_cast<Reading*>(state);
    const bool completes_crlf =
        std::exchange(last_ending, ending) == '\r' && ending == '\n' && rows.back().cells.empty();
    const int next_line = rows.back().line + (completes_crlf ? 0 : 1);
    if (std::ranges::all_of(rows.back().cells, &std::string::empty)) rows.pop_back();
    rows.push_back({next_line, {}});
  };

  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  csv_set_space_func(&parser, [](unsigned char letter) { return letter == ' ' ? 1 : 0; });
  csv_parse(&parser, text.data(), text.size(), add_cell, end_row, &reading);
  csv_fini(&parser, add_cell, end_row, &reading);
  csv_free(&parser);
  reading.rows.pop_back();
  return std::move(reading.rows);
}

}  // namespace tunefarm
