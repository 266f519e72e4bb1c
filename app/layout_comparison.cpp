#include "app/layout_comparison.h"

#include <fmt/format.h>

namespace tunefarm::app {

LayoutComparison::LayoutComparison(const Problem& problem, const Descriptor& device, const Config& config)
    : model_(problem, device) {
  const std::optional<Point> point = model_.point_of(config);
  if (!point)
    throw std::runtime_error(fmt::format("the layouts are not of this '{}'; tune it again", problem.name));
  point_ = *point;
  before_ = model_.estimate(model_.as_it_came());
  after_ = model_.estimate(point_);
  const double resident_mib = model_.graph().resident_bytes / 0x1p20;
  if (const auto memory = device.figures.find("memory_mib");
      memory != device.figures.end() && resident_mib > memory->second)
    memory_warning_ =
        fmt::format("Its parameters and constants take {:.0f} MiB, and one such device has {:.0f}.",
                    resident_mib, memory->second);
}

}  // namespace tunefarm::app
