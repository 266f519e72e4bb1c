#include "views/import.h"

#include "views/table.h"
#include "views/trial_json.h"

namespace tunefarm {

std::string imported_text(const app::Imported& imported) {
  std::vector<Row> bundled{{"file", "problem", "new", "known", "outranked by ours"}};
  for (const auto& [file, problem, merged] : imported.bundled)
    bundled.push_back({file, problem, std::to_string(merged.added), std::to_string(merged.known),
                       std::to_string(merged.outranked)});

  std::vector<Row> recorded{{"file", "problem", "device", "size", "trials", "failed", "best"}};
  for (const auto& [file, header, trials, failed, best] : imported.recorded) {
    recorded.push_back({file, header.name, header.device.label(), to_string(header.sizes),
                        std::to_string(trials), std::to_string(failed),
                        best ? format_milliseconds(best->timing.time_ms) : "none"});
  }

  std::vector<Row> started{{"file", "problem", "starting points"}};
  for (const auto& [file, problem, batch_sizes] : imported.starting_points)
    started.push_back({file, problem, std::to_string(batch_sizes)});
  return (imported.bundled.empty() ? "" : format_table(bundled)) +
         (imported.recorded.empty() ? "" : format_table(recorded)) +
         (imported.starting_points.empty() ? "" : format_table(started));
}

Json imported_json(const app::Imported& imported) {
  Json all = Json::array();
  for (const auto& [file, problem, merged] : imported.bundled) {
    all.push_back({{"file", file},
                   {"problem", problem},
                   {"added", merged.added},
                   {"known", merged.known},
                   {"outranked", merged.outranked}});
  }
  for (const auto& [file, header, trials, failed, best] : imported.recorded) {
    all.push_back({{"file", file},
                   {"problem", header.name},
                   {"device", json_of(header.device)},
                   {"size", json_of(header.sizes)},
                   {"trials", trials},
                   {"failed", failed},
                   {"best", best ? json_of(best->config, best->timing, {}, {}) : Json()}});
  }
  for (const auto& [file, problem, batch_sizes] : imported.starting_points)
    all.push_back({{"file", file}, {"problem", problem}, {"starting_points", batch_sizes}});
  return {{"imported", all}};
}

}  // namespace tunefarm
