#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/descriptor.h"
#include "common/trial.h"
#include "common/value.h"

namespace tunefarm {

// The winner for one source of a problem, on one device class, at one size.
struct Profile {
  std::string name;
  std::string source_hash;
  std::string problem_hash;
  std::string campaign;
  std::string check_key;  // of the finalist's check that it passed
  Descriptor device;
  Sizes sizes;
  Config config;
  Timing timing;
  bool verified = false;
  std::vector<Sizes> checked_sizes;
  std::optional<double> flops;
  std::optional<double> bytes;
  int64_t finished_at = 0;  // Unix time
  bool is_finished = true;  // and not only the best so far
};

}  // namespace tunefarm
