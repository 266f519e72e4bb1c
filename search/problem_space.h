#pragma once

#include <string>
#include <vector>

#include "common/descriptor.h"
#include "problem/problem.h"
#include "search/space.h"

namespace tunefarm {

// A problem's space at one size. With a device it is pruned by the device's limits; without one, constraints
// that need a device are left out; a layout problem needs one. Throws InputError.
Space space_of(const Problem& problem, const Sizes& sizes, const Descriptor* device,
               size_t effort = Space::kDefaultEffort);

// Tells whether a configuration from elsewhere can run at a size and on a device. It need not lie in the
// space: only values that depend on the size or the device are held against it.
class Fit {
 public:
  // The problem must outlive it.
  Fit(const Problem& problem, Sizes sizes, Descriptor device);

  // Whether it sets exactly the problem's parameters.
  [[nodiscard]] bool is_of_problem(const Config& config) const;
  // No text where it can run.
  [[nodiscard]] std::string why_not(const Config& config) const;

 private:
  const Problem& problem_;
  Sizes sizes_;
  Descriptor device_;
  std::vector<Constraint> constraints_;
  std::shared_ptr<const layout::Model> model_;  // of a layout problem, on a device that tunes it
};

// Where a search begins.
struct Opening {
  Point baseline;             // the default or, where it is absent or not valid here, the first valid point
  std::vector<Point> starts;  // those of the problem's [[start]] tables that apply here
  std::string note;           // why the default could not be used
};

// Throws InputError for a preset with a value that its parameter lacks, and for an empty space.
Opening opening_of(const Problem& problem, const Space& space);

// Evaluates the launches of the baseline, and of a configuration with each other value, so that a mistake
// shows before any trial. Throws InputError.
void check_launches(const Problem& problem, const Sizes& sizes, const Descriptor& device, const Space& space,
                    const Point& baseline);

}  // namespace tunefarm
