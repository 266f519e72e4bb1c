#pragma once

#include "common/json_value.h"
#include "db/run_report.h"

namespace tunefarm {

// config, time_ms, interval_ms and, where the problem gives its flops and bytes, gflops and gbps.
Json json_of(const Config& config, const Timing& timing, std::optional<double> flops,
             std::optional<double> bytes);

// bottleneck, findings, counters and verified_sizes.
Json json_of(const Analysis& analysis);

Json json_of(const RunReport& report, const RunReport::Trial& trial);

// To standard output.
void print_json(const Json& document);

}  // namespace tunefarm
