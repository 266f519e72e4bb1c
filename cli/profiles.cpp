// The commands that ask for results, and move them in and out.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "app/best.h"
#include "cli/command_line.h"
#include "cli/shared_flags.h"
#include "common/backend_traits.h"
#include "common/system.h"
#include "common/text.h"
#include "views/answer.h"
#include "views/export.h"
#include "views/import.h"
#include "views/listing.h"
#include "views/pins.h"
#include "views/serving_files.h"

namespace tunefarm::cli {
namespace {

void add_one_device(CLI::App& to, app::DeviceOptions& options) {
  CLI::Option* device =
      add_optional(to, "--device", options.device,
                   hardware_id_forms() + ", sim:NAME or replay:FILE (default: as the source asks)")
          ->type_name("DEVICE");
  CLI::Option* vendor = add_optional(to, "--vendor", options.vendor, "Describe a device in place of --device")
                            ->excludes(device);
  vendor->needs(add_optional(to, "--type", options.type, "gpu, cpu or accelerator")->needs(vendor));
  vendor->needs(
      add_optional(to, "--generation", options.generation, "Such as ampere or zen3")->needs(vendor));
  add_optional(to, "--model", options.model,
               "A device by its name alone, or with --vendor; or the device of a recording");
}

void add_device_filter(CLI::App& to, app::DeviceOptions& options, std::optional<std::string>& backend) {
  add_optional(to, "--device", options.device, "Only of this device")->type_name("DEVICE");
  add_optional(to, "--vendor", options.vendor, "Only of this vendor");
  add_optional(to, "--type", options.type, "Only of gpu, cpu or accelerator");
  add_optional(to, "--generation", options.generation, "Only of this generation");
  add_optional(to, "--model", options.model, "Only of this model");
  add_optional(to, "--backend", backend,
               fmt::format("Only of {} or import", fmt::join(kinds_of_device(), ", ")));
}

struct BestFlags : app::BestOptions {
  bool explain = false;
};

int run_best(const BestFlags& options, const Output& output) {
  const app::Best best = app::find_best(options, log_reporter());
  const Catalog& catalog = *best.catalog;
  if (const std::optional<std::string> advice = advice_for(best.choice))
    spdlog::warn("{}", printable(*advice));
  if (const std::optional<std::string> caveat = caveat_for(best.choice))
    spdlog::warn("{}", printable(*caveat));
  if (best.choice.passes_over_pin) spdlog::warn("the pin does not hold here; --explain says why");

  if (!best.choice.answer) {
    if (best.helpful_padding && output.is_json) print_json(no_answer_json(*best.helpful_padding));
    throw std::runtime_error(no_answer_text(catalog, best.choice, best.helpful_padding));
  }
  output.print(
      best.choice, [&](const Choice& choice) { return answer_text(catalog, choice, options.explain); },
      [&](const Choice& choice) { return answer_json(catalog, choice, options.explain); });
  return kExitOk;
}

void add_best(CommandLine& line) {
  auto& options = line.options<BestFlags>();
  CLI::App& best = line.command("best", "Say what a device should run",
                                "tunefarm best gemm --model \"RTX 3070\" --size m=512 --explain",
                                line.action(run_best, options));
  best.add_option("NAME", options.name, "A problem's name, its file, or a bundle")->required();
  add_optional(best, "--problem", options.problem, "Which of a bundle's problems");
  add_one_device(best, options.device);
  add_list(best, "--limit", options.limits, "A limit of the device, such as max_group_size=256")
      ->type_name("NAME=VALUE");
  add_sizes(best, options.sizes, "Override a value of the problem's main size");
  add_method(best, options.method);
  best.add_flag("--portfolio", options.portfolio,
                "Answer from the portfolio at a tuned size too, as applications do");
  best.add_flag("--explain", options.explain, "Show each step of the fall-back chain");
  line.add_json(best);
  add_lab(best, options.store);
}

int run_profiles(const app::ProfilesOptions& options, const Output& output) {
  output.print(app::find_profiles(options, log_reporter()), profiles_text, profiles_json);
  return kExitOk;
}

void add_profiles(CommandLine& line) {
  auto& options = line.options<app::ProfilesOptions>();
  CLI::App& list = line.command("profiles", "List the stored profiles, pins and portfolios",
                                "tunefarm profiles gemm --vendor nvidia", line.action(run_profiles, options));
  add_optional(list, "NAME", options.name, "A problem's name, or its file (default: all)");
  add_device_filter(list, options.device, options.backend);
  add_sizes(list, options.sizes, "Only at this size");
  list.add_flag("--stale", options.stale, "Only those of an earlier source or driver");
  list.add_flag("--history", options.history, "Also those that were replaced, and why");
  line.add_json(list);
  add_lab(list, options.store);
}

int run_pin(const app::PinOptions& options, const Output& output) {
  output.print(app::add_pin(options, log_reporter()), pins_text, pins_json);
  return kExitOk;
}

int run_unpin(const app::PinOptions& options, const Output& output) {
  output.print(app::remove_pins(options, log_reporter()), pins_text, pins_json);
  return kExitOk;
}

void add_pins(CommandLine& line) {
  auto& options = line.options<app::PinOptions>();
  CLI::App& pin =
      line.command("pin", "Fix what a model of device runs, whatever is measured",
                   "tunefarm pin gemm --config UNROLL=4 --all-sizes", line.action(run_pin, options));
  add_list(pin, "--config", options.settings, "Changes to today's answer, which is pinned")
      ->type_name("NAME=VALUE");
  add_sizes(pin, options.sizes, "Override a value of the problem's main size");
  pin.add_flag("--all-sizes", options.all_sizes, "At every size at which it can run");
  CLI::App& unpin = line.command("unpin", "Take a model's pins back", "tunefarm unpin gemm",
                                 line.action(run_unpin, options));
  add_sizes(unpin, options.sizes, "Only the pins at this size");
  unpin.add_flag("--all-sizes", options.all_sizes, "Only the pin for all sizes")->excludes("--size");
  for (CLI::App* each : {&pin, &unpin}) {
    each->add_option("NAME", options.name, "A problem's name, or its file")->required();
    add_one_device(*each, options.device);
    line.add_json(*each);
    add_store(*each, options.store);
  }
}

int run_import(const app::ImportOptions& options, const Output& output) {
  output.print(app::import_files(options, log_reporter()), imported_text, imported_json);
  return kExitOk;
}

void add_import(CommandLine& line) {
  auto& options = line.options<app::ImportOptions>();
  CLI::App& in = line.command("import", "Merge bundles and other tuners' files into the store",
                              "tunefarm import cache.json.gz --model \"AMD Instinct MI250X\"",
                              line.action(run_import, options));
  in.add_option("FILE", options.files,
                "A bundle, Kernel Tuner cache or T4 results, gzipped or not; or a file or folder of vLLM's "
                "or SGLang's")
      ->required();
  add_optional(in, "--model", options.model,
               "The device of the files that name none or, where all do, of all");
  add_optional(in, "--name,--problem", options.name,
               "The problem (default: the file's kernel, else the file's name)");
  add_sizes(in, options.sizes, "The size at which they were measured, in place of their own");
  in.add_flag("--take-source", options.take_source,
              "Make a bundle's source the current one, in place of the store's");
  line.add_json(in);
  add_store(in, options.store);
}

int run_serving_export(const app::ExportOptions& options, app::ServingFormat format, const Output& output) {
  const std::vector<app::ServingFile> files = app::plan_serving_files(options, format, log_reporter());
  for (const app::ServingFile& file : files) app::write_serving_file(file, serving_file_contents(file));
  output.print(files, serving_files_text, serving_files_json);
  return kExitOk;
}

int run_export(const app::ExportOptions& options, const Output& output) try {
  if (const auto format = app::serving_format_of(options))
    return run_serving_export(options, *format, output);
  if (output.is_json || options.serving != app::ServingOptions())
    throw InputError(Place{"--format"},
                     "--json and the flags for vLLM and SGLang need vllm, vllm-dense or sglang");

  app::Exported exported = app::export_from_store(options, log_reporter());
  const std::string bytes = take_export_bytes(exported);
  if (options.output && !is_standard_output(options.output)) {
    app::write_export(*options.output, bytes);
    for (const std::string& part : exported.contents) spdlog::info("wrote {}", printable(part));
  } else if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) < bytes.size()) {
    throw_errno("cannot write the result");
  }
  return kExitOk;
} catch (const app::AmbiguousExport& error) {
  throw InputError(ambiguous_export_text(error));
}

void add_serving_options(CLI::App& to, app::ServingOptions& options) {
  const std::string group = "For vLLM and SGLang";
  add_optional(to, "--dtype", options.dtype, "Such as fp8_w8a8 (default: none, as for float16 and bfloat16)")
      ->group(group);
  add_optional(to, "--block-shape", options.block_shape, "Of block quantization, such as 128,128")
      ->type_name("N,K")
      ->group(group);
  to.add_flag("--per-channel-quant", options.per_channel_quant, "The weights have a scale for each channel")
      ->group(group);
  to.add_flag("--down", options.down, "The problem is the experts' down projection")->group(group);
  add_optional(to, "--device-name", options.device_name,
               "As the server reports it (default: the device's model)")
      ->group(group);
  add_optional(to, "--triton-version", options.triton_version,
               "Such as 3.6.0 (default: the one that a Triton kernel was tuned with)")
      ->group(group);
}

void add_export(CommandLine& line) {
  auto& options = line.options<app::ExportOptions>();
  CLI::App& out =
      line.command("export", "Write profiles for applications and other labs, or a problem's trials",
                   "tunefarm export gemm --output gemm.bundle.json", line.action(run_export, options));
  out.add_option("NAME", options.names, "Problems (default: all)");
  add_optional(
      out, "--format", options.format,
      "Of profiles: bundle (the default), header, profiles-csv or hlo. Of trials: kernel-tuner, t4 or csv. "
      "Of winners by batch size: vllm, vllm-dense or sglang");
  add_optional(out, "-o,--output", options.output,
               "Its ending .h, .csv or .hlo chooses the format, and .gz packs it (default: standard output); "
               "a folder for vLLM and SGLang")
      ->type_name("FILE");
  add_device_filter(out, options.device, options.backend);
  add_optional(out, "--campaign", options.campaign, "Only the trials of this campaign");
  add_sizes(out, options.sizes,
            "Only the trials, or winners by batch size, at this size; a bundle gets code for it too");
  add_list(out, "--arch", options.architectures,
           "A further CUDA architecture that a bundle gets code for, such as sm_80")
      ->type_name("ARCH");
  add_serving_options(out, options.serving);
  line.add_json(out);
  add_lab(out, options.store);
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
