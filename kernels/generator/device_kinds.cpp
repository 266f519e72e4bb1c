#include "kernels/generator/device_kinds.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tunefarm::kernels {

std::vector<std::string> each_after(const std::string& shared, const std::vector<std::string>& own) {
  std::vector<std::string> starts;
  starts.reserve(own.size());
  for (const std::string& settings : own) starts.push_back(fmt::format("{} {}", shared, settings));
  return starts;
}

Draft::Space without_gpu_shapes_on_cpus(const Draft& draft, Draft::Space space,
                                        const std::string& suits_processors) {
  if (draft.is_cuda) return space;
  std::vector<std::string> defaults;
  for (const Draft::Parameter& parameter : space.parameters) {
    std::string& setting = defaults.emplace_back(fmt::format("{} == {}", parameter.name, parameter.fallback));
    std::ranges::replace(setting, '"', '\'');  // A constraint stands between double quotes.
  }
  space.constraints.push_back(
      fmt::format("device.type != 'cpu' or {} or ({})", suits_processors, fmt::join(defaults, " and ")));
  return space;
}

}  // namespace tunefarm::kernels
