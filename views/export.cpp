#include "views/export.h"

#include <fmt/format.h>

#include "views/listing.h"
#include "views/table.h"

namespace tunefarm {

std::string take_export_bytes(app::Exported& exported) {
  if (auto* bytes = std::get_if<std::string>(&exported.data)) return std::move(*bytes);
  return profiles_csv(std::get<std::vector<Listed>>(exported.data));
}

std::string ambiguous_export_text(const app::AmbiguousExport& error) {
  std::vector<Row> rows{{"--model", "--backend", "--size", "trials"}};
  for (const auto& [device, sizes, trials] : error.candidates())
    rows.push_back({device.model, device.backend, to_string(sizes), std::to_string(trials)});
  return fmt::format("{}; choose among these, or with --device or --campaign:\n{}", error.what(),
                     format_table(rows, /*indent=*/2));
}

}  // namespace tunefarm
