#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/value.h"

namespace tunefarm {

// A row is a value for each of some named columns.
class CsvWriter {
 public:
  // Between them, `samples` have every column.
  explicit CsvWriter(const std::vector<Config>& samples);

  void add(const Config& row);
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::vector<std::string> columns_;
  std::string text_;
};

// The row with a column "size.NAME" for each size, and one for each parameter.
Config with_settings(Config row, const Sizes& sizes, const Config& config);

struct CsvRow {
  int line;
  std::vector<std::string> cells;
};
// Without the rows that are empty. Quotes that do not pair are taken as text.
std::vector<CsvRow> read_csv(std::string_view text, char separator);

}  // namespace tunefarm
