#pragma once

#include <nlohmann/json.hpp>

#include "common/descriptor.h"
#include "common/trial.h"
#include "common/value.h"

namespace tunefarm::cli {

using Json = nlohmann::ordered_json;

Json json_of(const Config& config);
Json json_of(const Sizes& sizes);
Json json_of(const Descriptor& device);
// config, time_ms, interval_ms and, where the problem gives its flops and bytes, gflops and gbps.
Json json_of(const Config& config, const Timing& timing, std::optional<double> flops,
             std::optional<double> bytes);

// To standard output. Bytes that are not UTF-8, as a compiler's log may hold, are replaced.
void print_json(const Json& document);

}  // namespace tunefarm::cli
