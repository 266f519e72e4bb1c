#include "views/serving_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "views/table.h"

namespace tunefarm {
namespace {

// Formats rows as a Markdown table of right-aligned columns, which also reads well in a terminal.
std::string markdown_table(std::vector<Row> rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  Row rule;
  for (const size_t width : widths) rule.push_back(std::string(width - 1, '-') + ":");
  rows.insert(rows.begin() + 1, rule);

  std::string text;
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      text += fmt::format("| {:>{}} ", row[column], widths[column]);
    text += "|\n";
  }
  return text;
}

// Returns the geometric mean of the speed-ups that are known.
std::optional<double> mean_speedup(const app::ServingFile& file) {
  double sum_of_logarithms = 0;
  int count = 0;
  for (const auto& [batch_size, winner] : file.winners) {
    if (!winner.speedup()) continue;
    sum_of_logarithms += std::log(*winner.speedup());
    ++count;
  }
  return count > 0 ? std::optional(std::exp(sum_of_logarithms / count)) : std::nullopt;
}

std::string speedup_table(const app::ServingFile& file) {
  const auto time = [](std::optional<double> ms) { return ms ? format_milliseconds(*ms) : "-"; };
  const auto factor = [](std::optional<double> ratio) {
    return ratio ? fmt::format("{:.2f}x", *ratio) : "-";
  };
  std::vector<Row> rows{{"batch size", "default", "tuned", "speed-up"}};
  for (const auto& [batch_size, winner] : file.winners) {
    rows.push_back({fmt::format("{}{}", batch_size, winner.is_pinned ? " (pinned)" : ""),
                    time(winner.default_ms), time(winner.tuned_ms), factor(winner.speedup())});
  }
  if (const std::optional<double> mean = mean_speedup(file))
    rows.push_back({"geometric mean", "", "", factor(mean)});
  return markdown_table(std::move(rows));
}

}  // namespace

std::string serving_file_contents(const app::ServingFile& file) {
  constexpr int kIndentOfTheServersFiles = 4;
  Json contents;
  if (file.triton_version) contents[app::kTritonVersionKey] = *file.triton_version;
  for (const auto& [batch_size, winner] : file.winners)
    contents[std::to_string(batch_size)] = json_of(winner.config);
  return dump(contents, kIndentOfTheServersFiles) + "\n";
}

std::string serving_files_text(const std::vector<app::ServingFile>& files) {
  std::vector<std::string> sections;
  for (const app::ServingFile& file : files) {
    const Descriptor& device = file.winners.begin()->second.device;
    sections.push_back(fmt::format("`{}`: {} on {}{}\n\n{}", file.path.string(), file.problem, device.model,
                                   device.is_simulated() ? kSimulatedMark : "", speedup_table(file)));
  }
  return printable(fmt::format("{}", fmt::join(sections, "\n")));
}

Json serving_files_json(const std::vector<app::ServingFile>& files) {
  Json all = Json::array();
  for (const app::ServingFile& file : files) {
    Json batch_sizes = Json::array();
    for (const auto& [batch_size, winner] : file.winners) {
      batch_sizes.push_back({{"size", json_of(winner.sizes)},
                             {"config", json_of(winner.config)},
                             {"pinned", winner.is_pinned},
                             {"verified", winner.verified},
                             {"default_ms", or_null(winner.default_ms)},
                             {"tuned_ms", or_null(winner.tuned_ms)},
                             {"speedup", or_null(winner.speedup())}});
    }
    all.push_back({{"file", file.path.string()},
                   {"problem", file.problem},
                   {"device", json_of(file.winners.begin()->second.device)},
                   {"batch_sizes", batch_sizes},
                   {"mean_speedup", or_null(mean_speedup(file))}});
  }
  return {{"files", all}};
}

}  // namespace tunefarm
