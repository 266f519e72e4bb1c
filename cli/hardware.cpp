// The commands that describe, measure and explain devices.
#include <spdlog/spdlog.h>

#include "app/device_file.h"
#include "app/output_file.h"
#include "cli/command_line.h"
#include "cli/shared_flags.h"
#include "common/text.h"
#include "views/devices.h"
#include "views/explain.h"
#include "views/layout_advice.h"
#include "views/layout_ranking.h"
#include "views/probe.h"

namespace tunefarm::cli {
namespace {

int run_devices(const Output& output) {
  const app::DeviceList list = app::list_devices();
  if (list.devices.empty()) spdlog::warn("no device:\n{}", trimmed(unavailable_text(list)));
  output.print(list, devices_text, devices_json);
  return kExitOk;
}

void add_devices(CommandLine& line) {
  line.add_json(line.command("devices", "List this machine's devices", "tunefarm devices",
                             [&line] { return run_devices(line.output()); }));
}

int run_probe(const app::ProbeOptions& options, const Output& output) {
  const app::Probed probed = app::probe_device(options, log_reporter());
  output.print(probed, probe_text, probe_json);
  if (options.output) app::write_output(*options.output, probed.file_contents);
  return kExitOk;
}

void add_probe(CommandLine& line) {
  auto& options = line.options<app::ProbeOptions>();
  CLI::App& probe =
      line.command("probe", "Measure a device, and write a file that sim: loads",
                   "tunefarm probe --device opencl --output mine.toml", line.action(run_probe, options));
  probe.add_option("--device", options.device, hardware_id_forms() + ", sim:NAME or sim:FILE")
      ->type_name("DEVICE")
      ->capture_default_str();
  add_optional(probe, "-o,--output", options.output, "A copy of the device file")->type_name("FILE");
  add_optional(probe, "--data-dir", options.store.data_dir,
               "Keeps the file, for tune's roofline (default: ~/.local/share/tunefarm)")
      ->type_name("DIR");
  line.add_json(probe);
}

struct DeviceFileFlags {
  std::vector<std::string> sources;
  std::optional<std::string> model;
  std::string format = "toml";
  std::optional<std::string> output;
};

int run_device_file(const DeviceFileFlags& options, const Output& /*output*/) {
  const auto format =
      options.format == "accel-sim" ? app::DeviceFileFormat::kAccelSim : app::DeviceFileFormat::kToml;
  const std::string text = app::device_file_of({options.sources, options.model, format});
  if (options.output) {
    app::write_output(*options.output, text);
  } else {
    print_text(text);
  }
  return kExitOk;
}

void add_device_file(CommandLine& line) {
  auto& options = line.options<DeviceFileFlags>();
  CLI::App& command =
      line.command("device-file", "Print a simulated device's file, or make one from Accel-Sim's",
                   "tunefarm device-file gpgpusim.config trace.config --output a100.toml",
                   line.action(run_device_file, options));
  command
      .add_option("SOURCE", options.sources,
                  "sim:NAME, a device file, or Accel-Sim's configurations and tuner output")
      ->required();
  add_optional(command, "--model", options.model,
               "The device's name (default: the tuner's, or the folder's)");
  command.add_option("--format", options.format, "toml, or accel-sim for the tensor cores' lines")
      ->transform(CLI::IsMember({"toml", "accel-sim"}, CLI::ignore_case).description(""))
      ->capture_default_str();
  add_optional(command, "-o,--output", options.output, "Default: standard output")->type_name("FILE");
}

int run_explain(const app::ExplainOptions& options, const Output& output) {
  output.print(app::explain(options, log_reporter()), explanations_text, explanations_json);
  return kExitOk;
}

void add_explain(CommandLine& line) {
  auto& options = line.options<app::ExplainOptions>();
  CLI::App& explain =
      line.command("explain", "Say why a variant is slow on a simulated device, beside the winner",
                   "tunefarm explain transpose --device sim:gtx280 --config DIAGONAL=0",
                   line.action(run_explain, options));
  explain.add_option("SUBJECT", options.subject, "A trial's id, or a tuned problem's name or file")
      ->required();
  add_optional(explain, "--device", options.device, "Only this simulated device")->type_name("DEVICE");
  add_sizes(explain, options.sizes, "Only at this size");
  add_list(explain, "--config", options.settings,
           "The trial with these values that is most like the winner (default: the default)")
      ->type_name("NAME=VALUE");
  line.add_json(explain);
  add_lab(explain, options.store);
}

int run_layout(const app::LayoutOptions& options, const Output& output) {
  output.print(app::rank_layouts(options), layout_ranking_text, layout_ranking_json);
  return kExitOk;
}

void add_layout(CommandLine& line) {
  auto& options = line.options<app::LayoutOptions>();
  CLI::App& command =
      line.command("layout", "Rank one tensor's layouts on a TPU, by their padding",
                   "tunefarm layout \"f32[2,4,256]\" --device sim:tpu-v4", line.action(run_layout, options));
  command.add_option("SHAPE", options.shape, "As HLO writes it")->required();
  command.add_option("--device", options.device, "sim:tpu-v4 or sim:tpu-v5e")
      ->type_name("DEVICE")
      ->capture_default_str();
  command
      .add_option("--tile-rows", options.tile_rows,
                  "Of a full tile in memory (default: 8, and 32 for 8-bit types)")
      ->type_name("N")
      ->transform(whole_number(8, 256));
  line.add_json(command);
}

int run_advise(const app::AdviseOptions& options, const Output& output) {
  output.print(app::advise_on_layouts(options, log_reporter()), layout_advice_text, layout_advice_json);
  return kExitOk;
}

void add_advise(CommandLine& line) {
  auto& options = line.options<app::AdviseOptions>();
  CLI::App& command = line.command("advise", "Shortlist the layouts that a module's caller can ask XLA for",
                                   "tunefarm advise examples/layouts/classifier.hlo --device sim:tpu-v4",
                                   line.action(run_advise, options));
  command.add_option("MODULE", options.module, "A file of HLO text")->required();
  command.add_option("--device", options.device, "cpu, or a simulated device")
      ->type_name("DEVICE")
      ->capture_default_str();
  command.add_option("--proposals", options.proposals, "At most so many")
      ->type_name("N")
      ->transform(whole_number(0, 100))
      ->capture_default_str();
  const auto add_kept = [&](const char* flag, std::vector<size_t>& places) {
    command.add_option(flag, places, "It keeps its layout; the first is 0; may repeat")
        ->type_name("N")
        ->allow_extra_args(false)
        ->transform(whole_number(0, UINT32_MAX));
  };
  add_kept("--keep-argument", options.kept_arguments);
  add_kept("--keep-result", options.kept_results);
  line.add_json(command);
}

}  // namespace

void add_hardware_commands(CommandLine& line) {
  add_devices(line);
  add_probe(line);
  add_device_file(line);
  add_explain(line);
  add_layout(line);
  add_advise(line);
}

}  // namespace tunefarm::cli
