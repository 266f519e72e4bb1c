#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/output_file.h"
#include "common/text.h"
#include "simulator/accel_sim.h"

namespace tunefarm::cli {

int run_device_file(const DeviceFileFlags& flags) {
  const std::string first = lower_case(flags.sources.at(0));
  const bool has_prefix = first.starts_with("sim:");
  const bool is_ours =
      has_prefix || first.ends_with(".toml") || std::ranges::count(sim::built_in_gpus(), first) > 0;
  if (is_ours && flags.sources.size() > 1)
    throw InputError(Place{"SOURCE"}, "only Accel-Sim's files can be several");
  sim::Gpu gpu = is_ours ? sim::find_gpu(flags.sources[0].substr(has_prefix ? 4 : 0))
                         : sim::import_accel_sim(flags.sources, flags.model);
  if (!flags.model.empty()) gpu.model = flags.model;
  const std::string text = flags.format == "accel-sim" ? sim::tensor_lines(gpu) : sim::to_toml(gpu);
  if (flags.output.empty()) {
    fmt::print("{}", text);
  } else {
    write_output(flags.output, text);
  }
  return 0;
}

}  // namespace tunefarm::cli
