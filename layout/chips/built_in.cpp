// The descriptors of the built-in chips, and the choice of a cost model for a device.
#include <fmt/format.h>

#include <map>

#include "common/text.h"
#include "layout/chips/chips.h"

namespace tunefarm::layout {
namespace {

const std::map<std::string, Descriptor>& chips() {
  const auto chip = [](const char* vendor, const char* generation, const char* model, Figures figures) {
    Descriptor device{vendor, "accelerator", generation,
                      model,  kSimBackend,   fmt::format("model {}", kSimulationVersion)};
    device.figures = std::move(figures);
    return device;
  };
  static const std::map<std::string, Descriptor> all{{"tpu-v4", chip("google", "tpu-v4", "TPU v4",
                                                                     {{"cores", 2},
                                                                      {"matrix_units", 4},
                                                                      {"clock_mhz", 1050},
                                                                      {"int8_rate", 1},
                                                                      {"scratchpad_mib", 16},
                                                                      {"memory_mib", 32 << 10},
                                                                      {"memory_gbps", 1230}})},
                                                     {"tpu-v5e", chip("google", "tpu-v5e", "TPU v5e",
                                                                      {{"cores", 1},
                                                                       {"matrix_units", 4},
                                                                       {"clock_mhz", 1500},
                                                                       {"int8_rate", 2},
                                                                       {"scratchpad_mib", 128},
                                                                       {"memory_mib", 16 << 10},
                                                                       {"memory_gbps", 820}})},
                                                     {"ipu-mk2", chip("graphcore", "mk2", "IPU Mk2 GC200",
                                                                      {{"tiles", 1472},
                                                                       {"tile_kib", 624},
                                                                       {"clock_mhz", 1330},
                                                                       {"exchange_gbps", 8000},
                                                                       {"half_macs", 64}})}};
  return all;
}

}  // namespace

std::vector<std::string> built_in_chips() {
  std::vector<std::string> names;
  for (const auto& entry : chips()) names.push_back(entry.first);
  return names;
}

std::optional<Descriptor> find_chip(const std::string& name) {
  const auto found = chips().find(lower_case(name));
  return found != chips().end() ? std::optional(found->second) : std::nullopt;
}

bool is_tpu(const Descriptor& device) { return device.figures.contains("matrix_units"); }

std::unique_ptr<Chip> chip_for(const Descriptor& device, const Method& method, const hlo::Graph& graph) {
  if (!device.runs(kHloBackend)) throw InputError(Place{graph.module.file}, device.why_not_for(kHloBackend));
  if (is_tpu(device)) return make_tpu(device);
  if (device.figures.contains("tiles")) return make_ipu(device, graph.resident_bytes);
  return make_tensor_cores(device, method.allows_fp16_accumulation);
}

}  // namespace tunefarm::layout
