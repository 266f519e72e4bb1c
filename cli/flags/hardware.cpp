// The flags of the commands that describe, measure and explain devices.
#include "cli/flags/command_line.h"

namespace tunefarm::cli {
namespace {

void add_devices(CommandLine& line) {
  auto& flags = line.flags<bool>();
  add_json(line.command("devices", "List this machine's devices", "tunefarm devices",
                        [&flags] { return run_devices(flags); }),
           flags);
}

void add_probe(CommandLine& line) {
  auto& flags = line.flags<ProbeFlags>();
  CLI::App& probe = line.command("probe", "Measure a device, and write a file that sim: loads",
                                 "tunefarm probe --device opencl --output mine.toml",
                                 [&flags] { return run_probe(flags); });
  probe.add_option("--device", flags.device, hardware_id_forms() + ", sim:NAME or sim:FILE")
      ->type_name("DEVICE")
      ->capture_default_str();
  probe.add_option("-o,--output", flags.output, "A copy of the device file")->type_name("FILE");
  probe
      .add_option("--data-dir", flags.store.data_dir,
                  "Keeps the file, for tune's roofline (default: ~/.local/share/tunefarm)")
      ->type_name("DIR");
  add_json(probe, flags.json);
}

void add_device_file(CommandLine& line) {
  auto& flags = line.flags<DeviceFileFlags>();
  CLI::App& command =
      line.command("device-file", "Print a simulated device's file, or make one from Accel-Sim's",
                   "tunefarm device-file gpgpusim.config trace.config --output a100.toml",
                   [&flags] { return run_device_file(flags); });
  command
      .add_option("SOURCE", flags.sources,
                  "sim:NAME, a device file, or Accel-Sim's configurations and tuner output")
      ->required();
  command.add_option("--model", flags.model, "The device's name (default: the tuner's, or the folder's)");
  command.add_option("--format", flags.format, "toml, or accel-sim for the tensor cores' lines")
      ->transform(CLI::IsMember({"toml", "accel-sim"}, CLI::ignore_case).description(""))
      ->capture_default_str();
  command.add_option("-o,--output", flags.output, "Default: standard output")->type_name("FILE");
}

void add_explain(CommandLine& line) {
  auto& flags = line.flags<ExplainFlags>();
  CLI::App& explain =
      line.command("explain", "Say why a variant is slow on a simulated device, beside the winner",
                   "tunefarm explain transpose --device sim:gtx280 --config DIAGONAL=0",
                   [&flags] { return run_explain(flags); });
  explain.add_option("SUBJECT", flags.subject, "A trial's id, or a tuned problem's name or file")->required();
  explain.add_option("--device", flags.device, "Only this simulated device")->type_name("DEVICE");
  add_sizes(explain, flags.sizes, "Only at this size");
  add_list(explain, "--config", flags.settings,
           "The trial with these values that is most like the winner (default: the default)")
      ->type_name("NAME=VALUE");
  add_json(explain, flags.json);
  add_lab(explain, flags.store);
}

void add_layout(CommandLine& line) {
  auto& flags = line.flags<LayoutFlags>();
  CLI::App& command = line.command("layout", "Rank one tensor's layouts on a TPU, by their padding",
                                   "tunefarm layout \"f32[2,4,256]\" --device sim:tpu-v4",
                                   [&flags] { return run_layout(flags); });
  command.add_option("SHAPE", flags.shape, "As HLO writes it")->required();
  command.add_option("--device", flags.device, "sim:tpu-v4 or sim:tpu-v5e")
      ->type_name("DEVICE")
      ->capture_default_str();
  command
      .add_option("--tile-rows", flags.tile_rows,
                  "Of a full tile in memory (default: 8, and 32 for 8-bit types)")
      ->type_name("N")
      ->transform(whole_number(8, 256));
  add_json(command, flags.json);
}

}  // namespace

void add_hardware_commands(CommandLine& line) {
  add_devices(line);
  add_probe(line);
  add_device_file(line);
  add_explain(line);
  add_layout(line);
}

}  // namespace tunefarm::cli
