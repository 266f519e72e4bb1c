#include "backends/cuda/fit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "backends/accelerator.h"
#include "backends/cuda/signature.h"

namespace tunefarm::cuda {
namespace {

constexpr int kFirstWithClusters = 90;  // sm_90, which also introduced tensor maps

// Returns the largest block that the kernel's registers and launch bound allow. Registers go to warps in
// units of 256, from four equal parts of a multiprocessor's 65536.
size_t max_threads(const Cubin::Kernel& kernel) {
  constexpr size_t kWarp = 32;
  constexpr size_t kUnit = 256;
  constexpr size_t kParts = 4;
  constexpr size_t kRegisters = 65536;
  const size_t of_a_warp =
      (std::max<size_t>(static_cast<size_t>(kernel.registers), 1) * kWarp + kUnit - 1) / kUnit * kUnit;
  const size_t threads = kRegisters / kParts / of_a_warp * kParts * kWarp;
  return std::min(threads, kernel.launch_bound.value_or(threads));
}

// Returns why the driver would refuse a tensor map, or nothing.
std::optional<std::string> why_no_map(const BoundArgument& map, const BoundArgument& buffer) {
  constexpr size_t kAlignment = 16;
  constexpr size_t kMaxBoxExtent = 256;
  const BoundArgument::TensorMap& tiles = *map.map;
  const size_t row_bytes = tiles.box[0] * buffer.traits().bytes;
  const auto is_unaligned = [](size_t bytes) { return bytes % kAlignment != 0; };
  if (std::ranges::max(tiles.box) > kMaxBoxExtent)
    return fmt::format("a side of its box is over {}", kMaxBoxExtent);
  if (is_unaligned(row_bytes) || is_unaligned(tiles.offset) ||
      std::ranges::any_of(tiles.strides, is_unaligned))
    return fmt::format("its offset, its strides and its box's first side must be multiples of {} bytes",
                       kAlignment);
  if (tiles.swizzle > 0 && row_bytes > tiles.swizzle)
    return fmt::format("its box's first side has {} bytes, more than its swizzle", row_bytes);
  return std::nullopt;
}

// Returns why a launch's clusters are invalid, or nothing.
std::optional<std::string> why_no_cluster(const Geometry& shape, const BoundLaunch& launch,
                                          const Cubin::Kernel& kernel) {
  constexpr size_t kMaxBlocks = 16;
  if (shape.cluster_blocks() > kMaxBlocks || std::ranges::max(shape.cluster) > kMaxBlocks)
    return fmt::format("has clusters of {}; the limit is {} blocks", fmt::join(shape.cluster, "x"),
                       kMaxBlocks);
  for (size_t axis = 0; axis < shape.grid.size(); ++axis) {
    if (axis < launch.cluster.size() && launch.cluster[axis] != shape.cluster[axis])
      return fmt::format("has __cluster_dims__({}), which 'cluster' contradicts",
                         fmt::join(kernel.cluster, ", "));
    if (shape.grid[axis] % shape.cluster[axis] != 0) {
      return fmt::format("has a grid of {}, which clusters of {} do not divide", fmt::join(shape.grid, "x"),
                         fmt::join(shape.cluster, "x"));
    }
  }
  return std::nullopt;
}

// Returns the first limit of the device or kernel that the launch exceeds, or nothing.
std::optional<std::string> why_too_large(const Plan& plan, const BoundLaunch& launch,
                                         const Cubin::Kernel& kernel, const DeviceLimits& limits,
                                         int capability) {
  constexpr std::array<size_t, 3> kLargestGrid{(size_t{1} << 31) - 1, 65535, 65535};
  const Geometry shape = geometry_of(plan, launch, kernel);
  const std::array largest_block{limits.max_group_size_x, limits.max_group_size_y, limits.max_group_size_z};
  for (size_t axis = 0; axis < kLargestGrid.size(); ++axis) {
    if (shape.grid[axis] > kLargestGrid[axis])
      return fmt::format("has {} blocks along {}; the limit is {}", shape.grid[axis], "xyz"[axis],
                         kLargestGrid[axis]);
    if (std::cmp_greater(shape.block[axis], largest_block[axis]))
      return fmt::format("has {} threads along {}; the limit is {}", shape.block[axis], "xyz"[axis],
                         largest_block[axis]);
  }

  const size_t allowed = std::min(max_threads(kernel), static_cast<size_t>(limits.max_group_size));
  if (shape.threads() > allowed) {
    return fmt::format("has blocks of {} threads; {} allow {}", shape.threads(),
                       allowed == kernel.launch_bound
                           ? "its __launch_bounds__"
                           : fmt::format("the device and its {} registers", kernel.registers),
                       allowed);
  }

  const size_t shared_bytes = shape.shared_bytes + static_cast<size_t>(kernel.shared_bytes);
  if (std::cmp_greater(shared_bytes, limits.local_memory))
    return fmt::format("needs {} bytes of shared memory; the device allows {}", shared_bytes,
                       limits.local_memory);

  if (shape.cluster_blocks() > 1 && capability < kFirstWithClusters)
    return "has clusters, which need sm_90 or later";
  for (const size_t index : launch.spec->uses) {
    const BoundArgument& argument = plan.arguments[index];
    if (!argument.map) continue;
    const std::optional<std::string> cause =
        capability < kFirstWithClusters
            ? "that needs sm_90 or later"
            : why_no_map(argument, plan.arguments[argument.spec->parts[0].argument]);
    if (cause) return fmt::format("cannot have the tensor map '{}': {}", argument.spec->name, *cause);
  }
  return why_no_cluster(shape, launch, kernel);
}

}  // namespace

Geometry geometry_of(const Plan& plan, const BoundLaunch& launch, const Cubin::Kernel& kernel) {
  constexpr size_t kUsualThreads = 256;
  Geometry shape;
  std::ranges::copy(kernel.cluster.empty() ? launch.cluster : kernel.cluster, shape.cluster.begin());
  size_t room = std::min(kUsualThreads, max_threads(kernel));

  for (size_t axis = 0; axis < launch.global.size(); ++axis) {
    size_t& extent = shape.block[axis];
    if (launch.local.empty()) {
      extent = axis < 2 ? room : 1;
      while (launch.global[axis] % extent != 0) --extent;
      room /= extent;
    } else {
      extent = launch.local[axis];
    }
    shape.grid[axis] = launch.global[axis] / extent;
  }

  for (const size_t index : launch.spec->arguments) {
    if (plan.arguments[index].spec->access == Access::kLocal)
      shape.shared_bytes += plan.arguments[index].bytes();
  }
  return shape;
}

Sizes check_fit(const Plan& plan, const Cubin& cubin, const DeviceLimits& limits, int capability) {
  Sizes resources;
  for (const BoundLaunch& launch : plan.launches) {
    const Cubin::Kernel& kernel = cubin.kernels.at(launch.spec->kernel);
    const auto dynamic_bytes = static_cast<int64_t>(geometry_of(plan, launch, kernel).shared_bytes);
    for (const auto& [name, amount] : {std::pair{"registers", kernel.registers},
                                       {"spill_bytes", kernel.spill_bytes},
                                       {"stack_bytes", kernel.stack_bytes},
                                       {"shared_bytes", kernel.shared_bytes + dynamic_bytes}}) {
      resources[name] = std::max(resources[name], amount);
    }
  }

  for (const BoundLaunch& launch : plan.launches) {
    Outcome outcome;
    if (std::optional<std::string> mistake = why_arguments_misfit(plan, launch, cubin)) {
      outcome = misfit(launch.index, std::move(*mistake));
    } else if (const std::optional<std::string> excess =
                   why_too_large(plan, launch, cubin.kernels.at(launch.spec->kernel), limits, capability)) {
      outcome = failure(Status::kOverLimits, fmt::format("'{}' {}", launch.spec->kernel, *excess));
    } else {
      continue;
    }
    outcome.resources = resources;
    outcome.compile_ms = cubin.compile_ms;
    throw VariantFailure(std::move(outcome));
  }
  return resources;
}

}  // namespace tunefarm::cuda
