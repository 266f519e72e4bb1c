#include <fmt/format.h>

#include <algorithm>

#include "common/recording/recording.h"

namespace tunefarm {
namespace {

// RFC 4180. An apostrophe keeps a spreadsheet from taking text for a formula.
std::string csv_cell(const Value& value) {
  if (!value.is_text()) return value.repr();
  std::string text = value.text();
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\"\r\n") == std::string::npos) return text;
  for (size_t at = text.find('"'); at != std::string::npos; at = text.find('"', at + 2)) {
    text.insert(at, "\"");
  }
  return '"' + text + '"';
}

Config csv_row(const Recording& recording, size_t entry) {
  const Recording::Header& header = recording.header;
  const Outcome& outcome = recording.outcome(entry);
  const auto timed = [&](double Timing::*part) {
    return outcome.timing ? Value(*outcome.timing.*part) : Value("");
  };
  Config row{{"problem", Value(header.name)},
             {"vendor", Value(header.device.vendor)},
             {"type", Value(header.device.type)},
             {"generation", Value(header.device.generation)},
             {"model", Value(header.device.model)},
             {"backend", Value(header.device.backend)},
             {"status", Value(to_string(outcome.status))},
             {"time_ms", timed(&Timing::time_ms)},
             {"low_ms", timed(&Timing::low_ms)},
             {"high_ms", timed(&Timing::high_ms)},
             {"compile_ms", Value(outcome.compile_ms)},
             {"evidence", Value(outcome.evidence)}};
  for (const auto& [name, size] : header.sizes) row.emplace_back("size." + name, size);
  for (auto& [name, value] : recording.config(entry)) {
    const bool is_taken = std::ranges::count(row, name, &Config::value_type::first) > 0;
    row.emplace_back(is_taken ? "parameter." + name : name, value);
  }
  return row;
}

}  // namespace

std::string trials_csv(const std::vector<Recording>& recordings) {
  std::vector<std::string> columns;
  std::vector<std::string> cells;
  for (const Recording& recording : recordings) {
    for (const auto& cell : recording.size() > 0 ? csv_row(recording, 0) : Config()) {
      if (std::ranges::count(columns, cell.first) > 0) continue;
      columns.push_back(cell.first);
      cells.push_back(csv_cell(Value(cell.first)));
    }
  }
  std::string text = fmt::format("{}\r\n", fmt::join(cells, ","));
  for (const Recording& recording : recordings) {
    for (size_t entry = 0; entry < recording.size(); ++entry) {
      std::ranges::fill(cells, "");
      for (const auto& [name, value] : csv_row(recording, entry)) {
        cells[static_cast<size_t>(std::ranges::find(columns, name) - columns.begin())] = csv_cell(value);
      }
      text += fmt::format("{}\r\n", fmt::join(cells, ","));
    }
  }
  return text;
}

}  // namespace tunefarm
