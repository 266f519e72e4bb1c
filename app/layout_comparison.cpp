#include "app/layout_comparison.h"

#include <fmt/format.h>

namespace tunefarm::app {
namespace {

Point layouts_point_of(const layout::Model& model, const Config& config, const Problem& problem) {
  const std::optional<Point> point = model.point_of(config);
  if (!point)
    throw std::runtime_error(fmt::format("the layouts are not of this '{}'; tune it again", problem.name));
  return *point;
}

}  // namespace

std::string module_with_layouts(const Problem& problem, const Descriptor& device, const Config& config) {
  const layout::Model model(problem, device);
  return model.rewritten(layouts_point_of(model, config, problem));
}

LayoutComparison::LayoutComparison(const Problem& problem, const Descriptor& device, const Config& config)
    : model_(problem, device),
      point_(layouts_point_of(model_, config, problem)),
      baseline_(model_),
      after_(model_.estimate(point_)) {
  const double resident_mib = model_.graph().resident_bytes / 0x1p20;
  if (const auto memory = device.figures.find("memory_mib");
      memory != device.figures.end() && resident_mib > memory->second)
    memory_warning_ =
        fmt::format("Its parameters and constants take {:.0f} MiB, and one such device has {:.0f}.",
                    resident_mib, memory->second);
}

}  // namespace tunefarm::app
