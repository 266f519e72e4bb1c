#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/value.h"

namespace tunefarm {

// Builds CSV text with a header line. A row gives values for any subset of the named columns.
class CsvWriter {
 public:
  // Takes the columns from `samples`, which together must name every column. It does not add them as rows.
  explicit CsvWriter(const std::vector<Config>& samples);

  void add(const Config& row);
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::vector<std::string> columns_;
  std::string text_;
};

// Returns the row with a column "size.NAME" added for each size, and a column for each parameter. A parameter
// whose name is taken becomes "parameter.NAME".
Config with_settings(Config row, const Sizes& sizes, const Config& config);

struct CsvRow {
  int line;
  std::vector<std::string> cells;
};
// Parses CSV text, and skips empty rows. Unpaired quotes are read as text.
std::vector<CsvRow> read_csv(std::string_view text, char separator);

}  // namespace tunefarm
