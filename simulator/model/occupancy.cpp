#include "simulator/model/occupancy.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace tunefarm::sim {

Occupancy::Occupancy(const Gpu& gpu, size_t items, size_t local_bytes, size_t wanted_registers)
    : warps(static_cast<size_t>(std::ceil(static_cast<double>(items) / gpu.warp))) {
  const double lanes = static_cast<double>(warps) * gpu.warp;
  registers = std::min(wanted_registers,
                       static_cast<size_t>(std::clamp(gpu.unit_registers / lanes, 1.0, gpu.item_registers)));
  spilled = wanted_registers - registers;

  // The resource that allows the fewest groups sets the occupancy.
  using Limit = std::pair<double, const char*>;
  const auto [maximum, cause] = std::ranges::min(
      std::array{Limit{gpu.unit_items / lanes, "the work-items that a unit holds"},
                 Limit{gpu.unit_groups, "the groups that a unit holds"},
                 Limit{local_bytes > 0 ? gpu.unit_local_bytes / static_cast<double>(local_bytes) : INFINITY,
                       "local memory"},
                 Limit{gpu.unit_registers / (lanes * static_cast<double>(registers)), "registers"}},
      {}, [](const Limit& limit) { return std::floor(limit.first); });
  groups = std::max<size_t>(static_cast<size_t>(maximum), 1);
  limited_by = cause;
}

}  // namespace tunefarm::sim
