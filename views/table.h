#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/text.h"
#include "common/trial.h"

// Formats tables and quantities for a terminal.
namespace tunefarm {

using Row = std::vector<std::string>;

// Aligns rows in columns and indents each line. A column that is empty below the first row is left out.
std::string format_table(const std::vector<Row>& rows, int indent = 0);

// Returns text such as "1h05m", "3m20s" or "12s".
std::string format_duration(double seconds);
std::string format_milliseconds(double milliseconds);
std::string format_interval(const Timing& timing);
// Formats the clock at which a time holds as "1290 MHz". The text is empty if that is unknown.
std::string format_clock(const Timing& timing);
// Returns the energy and the mean power, or an empty string if energy was not measured.
std::string format_energy(const Timing& timing);
// Returns text such as "n=1; n=1000".
std::string format_sizes(const std::vector<Sizes>& all);
// Formats a fraction as a percentage: 0.042 gives "4.2%".
std::string format_share(double share);
std::string format_moment(int64_t unix_time);
// Returns `amount` per second in billions, as for GFLOP/s, or an empty string if there is no amount.
std::string format_rate(std::optional<double> amount, double milliseconds);

}  // namespace tunefarm
