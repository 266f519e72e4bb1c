#include "app/roofline.h"

#include <fmt/format.h>

#include "worker/probe/probe.h"

namespace tunefarm::app {

std::optional<Roofline> roofline_of(const Problem& problem, const Sizes& sizes, const Descriptor& device,
                                    const std::filesystem::path& data_dir, const Reporter& reporter) try {
  const std::filesystem::path file = probe::probed_file(data_dir, device);
  if (std::error_code unreadable; !std::filesystem::exists(file, unreadable)) return std::nullopt;
  const sim::Gpu gpu = sim::find_gpu(file);
  const bool is_float64 = std::ranges::any_of(problem.arguments, [](const Argument& each) {
    return each.is_buffer() && each.type == ElementType::kFloat64;
  });
  const auto roof = [&](const std::optional<Expression>& amount, bool is_of_memory, double peak) {
    return Roofline{amount && peak > 0 ? amount->number(scope_of(sizes)) / peak / 1e6 : 0, is_of_memory,
                    peak};
  };
  const Roofline higher = std::ranges::max(
      roof(problem.bytes, true, gpu.memory_gbps * gpu.memory_efficiency),
      roof(problem.flops, false, gpu.gflops(is_float64 ? gpu.double_lanes : gpu.float_lanes)), {},
      &Roofline::time_ms);
  return higher.time_ms > 0 ? std::optional(higher) : std::nullopt;
} catch (const InputError& error) {
  reporter.warn(fmt::format("no roofline, until the device is probed again: {}", error.what()));
  return std::nullopt;
}

}  // namespace tunefarm::app
