#include "common/csv.h"

#include <set>

#include "common/names.h"
#include "problem/recording/recording.h"

namespace tunefarm {
namespace {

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
  row = with_settings(std::move(row), header.sizes, recording.config(entry));
  for (const auto& [name, value] : outcome.timing ? outcome.timing->metrics : Metrics())
    row.emplace_back("metric." + name, Value(value));
  return row;
}

}  // namespace

std::string trials_csv(const std::vector<Recording>& recordings) {
  // The writer takes its columns from sample rows: each recording's first, and one for each set of metrics.
  std::vector<Config> samples;
  for (const Recording& recording : recordings) {
    if (recording.size() > 0) samples.push_back(csv_row(recording, 0));
    std::set<std::vector<std::string>> metrics_seen{{}};
    for (size_t entry = 0; entry < recording.size(); ++entry) {
      const std::optional<Timing>& timing = recording.outcome(entry).timing;
      if (timing && metrics_seen.insert(keys_of(timing->metrics)).second)
        samples.push_back(csv_row(recording, entry));
    }
  }

  CsvWriter writer(samples);
  for (const Recording& recording : recordings) {
    for (size_t entry = 0; entry < recording.size(); ++entry) writer.add(csv_row(recording, entry));
  }
  return writer.text();
}

}  // namespace tunefarm
