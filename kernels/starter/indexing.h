#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "kernels/starter/polynomial.h"
#include "kernels/starter/unit.h"

// Follows a kernel's integer arithmetic, to learn which elements it reaches and how its grid covers them.
// Values are polynomials in its integer arguments, its knobs, and the symbols below.
namespace tunefarm::starter {

constexpr size_t kAxes = 3;

// A running symbol takes many values in one launch: it is a work-item's place, or a loop's counter.
bool is_running(const std::string& symbol);
bool is_running(const Polynomial& value);
std::string group_id(size_t axis);
std::string local_id(size_t axis);
// These two are fixed by the launch.
std::string local_size(size_t axis);
std::string group_count(size_t axis);
bool is_of_launch(const std::string& symbol);

// Returns the symbol of an integer argument, which is its name unless that is a keyword of expressions.
std::string symbol_of_argument(const std::string& name);
// Returns the knob that gives a template's value. With the parameter's own name, the macro would replace that
// in the template's declaration.
std::string knob_of_template_value(const std::string& name);

// The buffer that stands for CUDA's dynamic shared memory, whose elements are bytes.
constexpr const char* kSharedMemory = "extern __shared__";

struct Indexing {
  struct Reach {
    std::string buffer;
    std::optional<Polynomial>
        index;  // of the last element of one access; nullopt if it could not be followed
    bool reads = true;
    bool writes = false;
    Polynomial rounds = 1;  // of the loops around it
  };
  // A comparison that keeps a running value below a bound, as in `if (x >= width) return`.
  struct Guard {
    Polynomial value;
    Polynomial bound;
  };
  struct Axis {
    bool uses_group_id = false;
    bool uses_local_id = false;
    std::optional<Polynomial> local_array;  // the side of a local array that the local id indexes
    std::optional<Polynomial> required;     // the work-group's side by reqd_work_group_size
  };

  std::vector<Reach> reaches;
  std::vector<Guard> guards;
  std::array<Axis, kAxes> axes;
  std::optional<Polynomial> max_group;        // by __launch_bounds__
  std::set<std::string> in_array_sides;       // the symbols that size the kernel's own arrays
  std::map<std::string, Polynomial> highest;  // the largest values of loop counters and the like, where known
  std::vector<std::pair<Variable, Polynomial>> constants;  // the __constant__ arrays that the host must fill

  [[nodiscard]] size_t dimensions() const;
};

Indexing follow_indices(const Unit& unit, const Function& kernel);

}  // namespace tunefarm::starter
