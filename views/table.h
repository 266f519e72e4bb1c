#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/text.h"
#include "common/trial.h"

// Text for a terminal.
namespace tunefarm {

using Row = std::vector<std::string>;

// Aligned columns, each line indented. Columns that are empty below the first row are left out.
std::string format_table(const std::vector<Row>& rows, int indent = 0);

// "1h05m", "3m20s" or "12s"
std::string format_duration(double seconds);
std::string format_milliseconds(double milliseconds);
std::string format_interval(const Timing& timing);
// Empty where it was not measured.
std::string format_energy(const Timing& timing);
// "n=1; n=1000"
std::string format_sizes(const std::vector<Sizes>& all);
// "4.2%" for 0.042
std::string format_share(double share);
std::string format_moment(int64_t unix_time);
// Billions of `amount` a second; empty without an amount.
std::string format_rate(std::optional<double> amount, double milliseconds);

}  // namespace tunefarm
