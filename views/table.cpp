#include "views/table.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tunefarm {
namespace {

std::string four_digits(double number) {
  return number >= 1000 ? fmt::format("{:.0f}", number) : fmt::format("{:#.4g}", number);
}

}  // namespace

std::string format_table(const std::vector<Row>& rows, int indent) {
  std::vector<size_t> widths;
  for (const Row& row : rows) widths.resize(std::max(widths.size(), row.size()));
  // Rows are measured from the bottom, so that a heading counts only above a column that has content.
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    const bool is_heading = row + 1 == rows.rend() && rows.size() > 1;
    for (size_t column = 0; column < row->size(); ++column) {
      if (!is_heading || widths[column] > 0) widths[column] = std::max(widths[column], (*row)[column].size());
    }
  }

  std::string text;
  for (const Row& row : rows) {
    std::string line(static_cast<size_t>(indent), ' ');
    for (size_t column = 0; column < row.size(); ++column) {
      if (widths[column] > 0) line += fmt::format("{:{}}  ", row[column], widths[column]);
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return printable(text);
}

std::string format_duration(double seconds) {
  const auto whole = static_cast<int64_t>(std::ceil(std::clamp(seconds, 0.0, 1e15)));
  if (whole >= 3600) return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
  return whole >= 60 ? fmt::format("{}m{:02}s", whole / 60, whole % 60) : fmt::format("{}s", whole);
}

std::string format_milliseconds(double milliseconds) { return four_digits(milliseconds) + " ms"; }

std::string format_sizes(const std::vector<Sizes>& all) {
  std::string text;
  for (const Sizes& sizes : all)
    text += (text.empty() ? "" : "; ") + (sizes.empty() ? "its only size" : to_string(sizes));
  return text;
}

std::string format_share(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string format_moment(int64_t unix_time) { return fmt::format("{:%F %R} UTC", fmt::gmtime(unix_time)); }

std::string format_interval(const Timing& timing) {
  return four_digits(timing.low_ms) + " to " + four_digits(timing.high_ms);
}

std::string format_clock(const Timing& timing) {
  return timing.clock_mhz ? fmt::format("{:.0f} MHz", *timing.clock_mhz) : "";
}

std::string format_energy(const Timing& timing) {
  return timing.energy_mj ? fmt::format("{} mJ at {:.0f} W", four_digits(*timing.energy_mj),
                                        *timing.energy_mj / timing.time_ms)
                          : "";
}

std::string format_rate(std::optional<double> amount, double milliseconds) {
  return amount ? four_digits(*amount / milliseconds / 1e6) : "";
}

}  // namespace tunefarm
