#pragma once

#include "common/json_value.h"
#include "db/run_report.h"

namespace tunefarm {

// Returns an object with config, time_ms and interval_ms, and with energy_mj, metrics, gflops and gbps where
// those are known.
Json json_of(const Config& config, const Timing& timing, std::optional<double> flops,
             std::optional<double> bytes);

// Returns an object with bottleneck, findings, counters and verified_sizes.
Json json_of(const Analysis& analysis);

// Returns a trial in full, with its samples, evidence and earlier attempts.
Json json_of(const RunReport& report, const RunReport::Trial& trial);

// Prints the document, indented, to standard output.
void print_json(const Json& document);

}  // namespace tunefarm
