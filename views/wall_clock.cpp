#include "views/wall_clock.h"

#include <fmt/format.h>

#include "views/table.h"

namespace tunefarm {

Json wall_clock_json(const app::WallClock& clock) {
  Json parts = Json::object();
  for (const app::WallClock::Part& part : clock.parts) parts[part.name] = part.seconds;
  Json json{
      {"wall_s", clock.total_s}, {"parts_s", parts}, {"workers", clock.workers}, {"samples", clock.samples}};
  if (clock.compilers_busy) json["compilers_busy"] = *clock.compilers_busy;
  return json;
}

std::string wall_clock_text(const app::WallClock& clock) {
  std::vector<Row> rows{{"wall clock", fmt::format("{:.2f} s", clock.total_s), "share",
                         fmt::format("the mean of {} worker{}; {} samples", clock.workers,
                                     clock.workers == 1 ? "" : "s", clock.samples)}};
  for (const app::WallClock::Part& part : clock.parts)
    rows.push_back({part.name, fmt::format("{:.2f} s", part.seconds),
                    format_share(part.seconds / clock.total_s), part.meaning});
  std::string text = format_table(rows, /*indent=*/2);
  if (clock.compilers_busy)
    text +=
        fmt::format("  the compilers were busy for {} of the search\n", format_share(*clock.compilers_busy));
  return text;
}

}  // namespace tunefarm
