#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "app/problem_argument.h"
#include "search/space.h"

namespace tunefarm::app {

struct SpaceOptions {
  ProblemArgument problem;
  std::vector<std::string> sizes;
  std::optional<std::string> device;
};

// The size of a space of parameters with constraints.
struct ParameterSpaceSize {
  // What one constraint alone removes from the Cartesian product.
  struct Removal {
    std::string constraint;
    Count count;
    bool is_exact;
  };

  std::optional<Descriptor> device;  // whose limits apply
  std::vector<Axis> axes;
  Count cartesian;
  Count valid;  // an estimate has three significant digits
  bool is_exact;
  Config baseline;
  std::vector<Removal> removals;
};

// The size of an HLO module's space of layouts, which has no constraints.
struct ModuleSpaceSize {
  Descriptor device;
  size_t operations;
  size_t parameters;
  Count count;  // capped at the largest double
  bool is_exact;
  double log10;  // of the true count
  Config baseline;
};

using SpaceSize = std::variant<ParameterSpaceSize, ModuleSpaceSize>;

// Checks a problem, and counts its configurations. Throws InputError for a mistake in the problem.
SpaceSize count_space(const SpaceOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app
