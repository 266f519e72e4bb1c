#include "app/device_file.h"

#include "common/error.h"
#include "common/text.h"
#include "simulator/accel_sim.h"

namespace tunefarm::app {

std::string device_file_of(const DeviceFileOptions& options) {
  const std::string first = lower_case(options.sources.at(0));
  const bool has_prefix = first.starts_with("sim:");
  const bool is_ours =
      has_prefix || first.ends_with(".toml") || std::ranges::count(sim::built_in_gpus(), first) > 0;
  if (is_ours && options.sources.size() > 1)
    throw InputError(Place{"SOURCE"}, "only Accel-Sim's files can be several");
  sim::Gpu gpu = is_ours ? sim::find_gpu(options.sources[0].substr(has_prefix ? 4 : 0))
                         : sim::import_accel_sim(options.sources, options.model);
  if (options.model) gpu.model = *options.model;
  return options.format == DeviceFileFormat::kAccelSim ? sim::tensor_lines(gpu) : sim::to_toml(gpu);
}

}  // namespace tunefarm::app
