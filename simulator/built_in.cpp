// Embeds the device files in gpus/, and finds a simulated device by its name or by similarity.

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <tuple>

#include "common/text.h"
#include "layout/chip.h"
#include "problem/files.h"
#include "simulator/gpu.h"

namespace tunefarm::sim {
namespace {

struct BuiltIn {
  std::string_view name;
  const char* text;
};
constexpr auto kBuiltIn = std::to_array<BuiltIn>({
#include "simulator/gpus.inc"
});

const BuiltIn* built_in_called(const std::string& name) {
  const auto* found = std::ranges::find(kBuiltIn, lower_case(name), &BuiltIn::name);
  return found != kBuiltIn.end() ? found : nullptr;
}

}  // namespace

std::vector<std::string> built_in_gpus() {
  std::vector<std::string> names;
  names.reserve(kBuiltIn.size());
  for (const BuiltIn& each : kBuiltIn) names.emplace_back(each.name);
  return names;
}

Gpu find_gpu(const std::string& name_or_path) {
  if (const BuiltIn* known = built_in_called(name_or_path)) return parse_gpu(known->text, name_or_path);
  if (layout::find_chip(name_or_path))
    throw InputError(Place{name_or_path}, "it only tunes layouts, and has no device file");
  std::error_code ignored;
  if (name_or_path.find_first_of("./") == std::string::npos &&
      !std::filesystem::exists(name_or_path, ignored))
    throw InputError(Place{"--device"}, unknown_name("simulated device", name_or_path, simulated_names()));
  if (name_or_path.ends_with(".config"))
    throw InputError(Place{name_or_path}, "`tunefarm device-file` makes a device file of Accel-Sim's files");
  ProblemFiles files = ProblemFiles::on_disk(name_or_path);
  return parse_gpu(*files.get(files.main(), {name_or_path}, kMaxTextFileBytes).contents, name_or_path);
}

Descriptor find_simulated(const std::string& name_or_path) {
  const std::optional<Descriptor> chip = layout::find_chip(name_or_path);
  return chip ? *chip : find_gpu(name_or_path).descriptor();
}

std::vector<std::string> simulated_names() {
  std::vector<std::string> names = built_in_gpus();
  std::ranges::move(layout::built_in_chips(), std::back_inserter(names));
  return names;
}

std::string canonical_name(const std::string& name_or_path) {
  return built_in_called(name_or_path) != nullptr || layout::find_chip(name_or_path)
             ? lower_case(name_or_path)
             : std::filesystem::absolute(name_or_path).string();
}

Gpu nearest_gpu(const Descriptor& device) {
  // A generation without a device file of its own is mapped to the closest one that has a file.
  static const std::map<std::string, std::string> stand_ins{{"maxwell", "kepler"},
                                                            {"pascal", "volta"},
                                                            {"turing", "volta"},
                                                            {"ada", "ampere"},
                                                            {"blackwell", "hopper"}};
  const auto stand_in = stand_ins.find(device.generation);
  const std::string& generation = stand_in != stand_ins.end() ? stand_in->second : device.generation;

  // The ranking prefers the same generation, then the same vendor, then Volta, then the closest unit count.
  std::vector<Gpu> all;
  for (const std::string& name : built_in_gpus()) all.push_back(find_gpu(name));
  return std::ranges::min(all, {}, [&](const Gpu& gpu) {
    return std::tuple(gpu.generation != generation, device.type == "gpu" && gpu.vendor != device.vendor,
                      gpu.generation != "volta",
                      std::abs(gpu.units - static_cast<double>(device.limits.compute_units)));
  });
}

Gpu assumed_gpu(const Descriptor& device) {
  Gpu gpu = nearest_gpu(device).as_assumption_for(device);
  if (gpu.generation == "turing") gpu.tensor_fmas = 1024;  // unlike Volta, which stands in for it
  return gpu;
}

}  // namespace tunefarm::sim
