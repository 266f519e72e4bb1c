#include "app/probe.h"

#include <fmt/format.h>

#include "common/ownership.h"

namespace tunefarm::app {
namespace {

// Throws InputError unless the device runs kernels.
void check_can_probe(const Descriptor& device) {
  if (device.is_replay()) throw InputError(Place{"--device"}, "a recording cannot run the probe's kernels");
  if (device.backend == kCommandBackend)
    throw InputError(Place{"--device"},
                     "commands cannot run the probe's kernels; name a device that builds kernels");
  if (device.is_simulated() && !device.runs(backend_with(Capability::kSimulation).name))
    throw InputError(Place{"--device"}, "it only tunes layouts, and runs no kernels");
}

}  // namespace

Probed probe_device(const ProbeOptions& options, const Reporter& reporter) {
  const ChosenDevice chosen = choose_devices({options.device})[0];
  const Descriptor& device = chosen.descriptor;
  chosen.require_kernels();
  check_can_probe(device);

  const std::filesystem::path kept = probe::probed_file(options.store.data_folder(), device);
  probe::ProbeRunner runner(chosen, options.store.data_folder());
  const probe::Findings findings =
      probe::examine(runner, [&](const char* part) { reporter.info(fmt::format("measuring {}", part)); });
  const sim::Gpu gpu = probe::device_file_for(device, findings);
  std::string text = sim::to_toml(gpu);
  for (const auto& [bytes, slowdown] : findings.strides.slow_strides)
    text += fmt::format("# A stride of {} bytes is {:.1f}x as slow as its neighbours.\n", bytes, slowdown);
  create_folders_for_owner(kept.parent_path());
  replace_file_for_owner(kept, text);
  return {device, findings, gpu, options.output.value_or(kept.string()), text};
}

}  // namespace tunefarm::app
