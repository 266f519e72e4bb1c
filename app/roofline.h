#pragma once

#include <filesystem>
#include <optional>

#include "app/reporter.h"
#include "common/descriptor.h"
#include "problem/problem.h"

namespace tunefarm::app {

// The roofline model's lower bound on a problem's time, from its `flops` and `bytes` and a probed device's
// peak rates.
struct Roofline {
  double time_ms;
  bool is_of_memory;  // whether bandwidth sets the bound, rather than arithmetic
  double peak;        // GB/s, or GFLOP/s
};

// Returns the roofline, or nothing if the device was not probed or the problem gives neither amount.
std::optional<Roofline> roofline_of(const Problem& problem, const Sizes& sizes, const Descriptor& device,
                                    const std::filesystem::path& data_dir, const Reporter& reporter);

}  // namespace tunefarm::app
