#pragma once

#include <string>
#include <vector>

#include "common/descriptor.h"
#include "problem/problem.h"
#include "search/space.h"

namespace tunefarm {

// Returns a problem's search space at one size. With a device, the space is pruned by the device's limits. If
// `device` is null, constraints that refer to a device are left out. Throws InputError for a mistake in the
// problem, and for a layout problem without a device.
Space space_of(const Problem& problem, const Sizes& sizes, const Descriptor* device,
               size_t effort = Space::kDefaultEffort);

// Checks whether a configuration that was tuned elsewhere can run at a size and on a device. The
// configuration need not lie in the space: a parameter's list of values is enforced only if it depends on the
// size or the device. Constraints are enforced too.
class Fit {
 public:
  // `problem` must outlive this object.
  Fit(const Problem& problem, Sizes sizes, Descriptor device);

  // Returns whether `config` sets exactly the problem's parameters.
  [[nodiscard]] bool is_of_problem(const Config& config) const;
  // Returns the reason why `config` cannot run, or nothing if it can.
  [[nodiscard]] std::optional<std::string> why_not(const Config& config) const;
  [[nodiscard]] bool allows(const Config& config) const { return !why_not(config); }

 private:
  const Problem& problem_;
  Sizes sizes_;
  Descriptor device_;
  std::vector<Constraint> constraints_;
  std::shared_ptr<const layout::Model> model_;  // null except for a layout problem on a device that tunes it
};

// The points at which a search begins.
struct Opening {
  Point baseline;             // the default or, where it is absent or not valid here, the first valid point
  std::vector<Point> starts;  // those of the problem's [[start]] tables that apply here
  std::string note;           // why the default could not be used
};

// Resolves the problem's [default] and [[start]] presets to points of `space`. Throws InputError for an empty
// space, and for a preset that is wrong regardless of size and device: one with a value that its parameter
// lacks, or one that breaks a constraint.
Opening opening_of(const Problem& problem, const Space& space);

// Plans the launches of the baseline and of its variations in one parameter, up to a limit, so that a mistake
// in a launch expression shows before any trial. Throws InputError for such a mistake. Does nothing for a
// replay or a layout problem.
void check_launches(const Problem& problem, const Sizes& sizes, const Descriptor& device, const Space& space,
                    const Point& baseline);

}  // namespace tunefarm
