#pragma once

#include <filesystem>

#include "common/descriptor.h"
#include "problem/problem.h"

namespace tunefarm::cli {

// The least time that a problem's `flops` and `bytes` take at a probed device's peaks.
struct Roofline {
  double time_ms;
  bool is_of_memory;
  double peak;  // GB/s, or GFLOP/s
};

// Nothing where the device was not probed, or the problem gives neither amount.
std::optional<Roofline> roofline_of(const Problem& problem, const Sizes& sizes, const Descriptor& device,
                                    const std::filesystem::path& data_dir);

}  // namespace tunefarm::cli
