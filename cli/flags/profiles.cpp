// The flags of the commands that ask for results, and move them in and out.
#include "cli/flags/command_line.h"
#include "worker/device_id.h"

namespace tunefarm::cli {
namespace {

void add_one_device(CLI::App& to, DeviceFlags& flags) {
  CLI::Option* device =
      to.add_option("--device", flags.device,
                    hardware_id_forms() + ", sim:NAME or replay:FILE (default: as the source asks)")
          ->type_name("DEVICE");
  CLI::Option* vendor =
      to.add_option("--vendor", flags.vendor, "Describe a device in place of --device")->excludes(device);
  vendor->needs(to.add_option("--type", flags.type, "gpu, cpu or accelerator")->needs(vendor));
  vendor->needs(to.add_option("--generation", flags.generation, "Such as ampere or zen3")->needs(vendor));
  to.add_option("--model", flags.model,
                "A device by its name alone, or with --vendor; or the device of a recording");
}

void add_device_filter(CLI::App& to, DeviceFlags& flags, std::string& backend) {
  to.add_option("--device", flags.device, "Only of this device")->type_name("DEVICE");
  to.add_option("--vendor", flags.vendor, "Only of this vendor");
  to.add_option("--type", flags.type, "Only of gpu, cpu or accelerator");
  to.add_option("--generation", flags.generation, "Only of this generation");
  to.add_option("--model", flags.model, "Only of this model");
  to.add_option("--backend", backend,
                fmt::format("Only of {} or import", fmt::join(kinds_of_device(), ", ")));
}

void add_best(CommandLine& line) {
  auto& flags = line.flags<BestFlags>();
  CLI::App& best = line.command("best", "Say what a device should run",
                                "tunefarm best gemm --model \"RTX 3070\" --size m=512 --explain",
                                [&flags] { return run_best(flags); });
  best.add_option("NAME", flags.name, "A problem's name, or its file")->required();
  add_one_device(best, flags.device);
  add_list(best, "--limit", flags.limits, "A limit of the device, such as max_group_size=256")
      ->type_name("NAME=VALUE");
  add_sizes(best, flags.sizes, "Override a value of the problem's main size");
  add_method(best, flags.method);
  best.add_flag("--portfolio", flags.portfolio,
                "Answer from the portfolio at a tuned size too, as applications do");
  best.add_flag("--explain", flags.explain, "Show each step of the fall-back chain");
  add_json(best, flags.json);
  add_lab(best, flags.store);
}

void add_profiles(CommandLine& line) {
  auto& flags = line.flags<ProfilesFlags>();
  CLI::App& list =
      line.command("profiles", "List the stored profiles, pins and portfolios",
                   "tunefarm profiles gemm --vendor nvidia", [&flags] { return run_profiles(flags); });
  list.add_option("NAME", flags.name, "A problem's name, or its file (default: all)");
  add_device_filter(list, flags.device, flags.backend);
  add_sizes(list, flags.sizes, "Only at this size");
  list.add_flag("--stale", flags.stale, "Only those of an earlier source or driver");
  list.add_flag("--history", flags.history, "Also those that were replaced, and why");
  add_json(list, flags.json);
  add_lab(list, flags.store);
}

void add_pins(CommandLine& line) {
  auto& flags = line.flags<PinFlags>();
  CLI::App& pin =
      line.command("pin", "Fix what a model of device runs, whatever is measured",
                   "tunefarm pin gemm --config UNROLL=4 --all-sizes", [&flags] { return run_pin(flags); });
  add_list(pin, "--config", flags.settings, "Changes to today's answer, which is pinned")
      ->type_name("NAME=VALUE");
  add_sizes(pin, flags.sizes, "Override a value of the problem's main size");
  pin.add_flag("--all-sizes", flags.all_sizes, "At every size at which it can run");
  CLI::App& unpin = line.command("unpin", "Take a model's pins back", "tunefarm unpin gemm",
                                 [&flags] { return run_unpin(flags); });
  add_sizes(unpin, flags.sizes, "Only the pins at this size");
  unpin.add_flag("--all-sizes", flags.all_sizes, "Only the pin for all sizes")->excludes("--size");
  for (CLI::App* each : {&pin, &unpin}) {
    each->add_option("NAME", flags.name, "A problem's name, or its file")->required();
    add_one_device(*each, flags.device);
    add_json(*each, flags.json);
    add_store(*each, flags.store);
  }
}

void add_import(CommandLine& line) {
  auto& flags = line.flags<ImportFlags>();
  CLI::App& in = line.command("import", "Merge bundles, Kernel Tuner caches and T4 results into the store",
                              "tunefarm import cache.json.gz --model \"AMD Instinct MI250X\"",
                              [&flags] { return run_import(flags); });
  in.add_option("FILE", flags.files, "Gzipped or not")->required();
  in.add_option("--model", flags.model, "The device of the files that name none or, where all do, of all");
  in.add_option("--name", flags.name, "The problem (default: the file's kernel, else the file's name)");
  add_sizes(in, flags.sizes, "The size at which they were measured, in place of their own");
  in.add_flag("--take-source", flags.take_source,
              "Make a bundle's source the current one, in place of the store's");
  add_json(in, flags.json);
  add_store(in, flags.store);
}

void add_export(CommandLine& line) {
  auto& flags = line.flags<ExportFlags>();
  CLI::App& out =
      line.command("export", "Write profiles for applications and other labs, or a problem's trials",
                   "tunefarm export gemm --output gemm.bundle.json", [&flags] { return run_export(flags); });
  out.add_option("NAME", flags.names, "Problems (default: all)");
  out.add_option(
      "--format", flags.format,
      "Of profiles: bundle (the default), header, profiles-csv or hlo. Of trials: kernel-tuner, t4 or csv");
  out.add_option(
         "-o,--output", flags.output,
         "Its ending .h, .csv or .hlo chooses the format, and .gz packs it (default: standard output)")
      ->type_name("FILE");
  add_device_filter(out, flags.device, flags.backend);
  out.add_option("--campaign", flags.campaign, "Only the trials of this campaign");
  add_sizes(out, flags.sizes, "Only the trials at this size");
  add_lab(out, flags.store);
}

}  // namespace

void add_profile_commands(CommandLine& line) {
  add_best(line);
  add_profiles(line);
  add_pins(line);
  add_import(line);
  add_export(line);
}

}  // namespace tunefarm::cli
