#pragma once

#include "common/json_value.h"
#include "common/trial.h"

namespace tunefarm::cli {

using tunefarm::json_of;
// config, time_ms, interval_ms and, where the problem gives its flops and bytes, gflops and gbps.
Json json_of(const Config& config, const Timing& timing, std::optional<double> flops,
             std::optional<double> bytes);

// bottleneck, findings, counters and verified_sizes.
Json json_of(const Analysis& analysis);

// To standard output.
void print_json(const Json& document);

}  // namespace tunefarm::cli
