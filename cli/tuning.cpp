// The commands that generate, count, check and tune a problem, or reproduce a trial.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <limits>

#include "app/submit.h"
#include "app/tune.h"
#include "cli/command_line.h"
#include "cli/progress.h"
#include "cli/shared_flags.h"
#include "common/wire/protocol.h"
#include "kernels/builtin.h"
#include "search/dispatch/portfolio.h"
#include "search/search.h"
#include "views/campaign_results.h"
#include "views/check.h"
#include "views/lab_view.h"
#include "views/run_once.h"
#include "views/space.h"
#include "views/written_files.h"

namespace tunefarm::cli {
namespace {

constexpr uint64_t kAny = std::numeric_limits<uint64_t>::max();

void add_seed(CLI::App& to, uint64_t& seed, const std::string& help) {
  to.add_option("--seed", seed, help)->transform(whole_number(0, kAny))->capture_default_str();
}

void add_compile_timeout(CLI::App& to, std::string& limit) {
  to.add_option("--compile-timeout", limit, "Limit of one compilation")
      ->type_name("TIME")
      ->capture_default_str();
}

// Adds the PROBLEM argument, and the flags of a statement that can replace it.
void add_problem_or_statement(CLI::App& to, app::ProblemArgument& argument, const std::string& help) {
  CLI::Option* named = add_optional(to, "PROBLEM", argument.name_or_path, help);
  CLI::Option* statement = add_optional(to, "--statement", argument.statement,
                                        "In place of PROBLEM: \"y = a*x + y; s = dot(y, y)\"")
                               ->type_name("TEXT")
                               ->excludes(named);
  add_list(to, "--shape", argument.shapes, "Its vectors and matrices: \"x[n], A[m, n] col\"")
      ->type_name("SHAPES")
      ->needs(statement);
  add_optional(to, "--precision", argument.precision,
               "float32 (the default) or float64; or, for products on tensor cores, tf32 or split")
      ->needs(statement);
  add_optional(to, "--name", argument.name, "Under which its results are stored")->needs(statement);
  to.add_flag("--padded", argument.padded, "Its variants may need sizes that are multiples of their blocks")
      ->needs(statement);
}

struct GenerateFlags : app::GenerateOptions {
  bool list = false;
};

int run_generate(const GenerateFlags& options, const Output& output) {
  if (options.list) {
    print_text(supported_list());
  } else {
    output.print(app::generate_files(options), generated_text, generated_json);
  }
  return kExitOk;
}

void add_generate(CommandLine& line) {
  auto& options = line.options<GenerateFlags>();
  CLI::App& generate =
      line.command("generate", "Write the files of a statement's or a built-in problem, to edit",
                   "tunefarm generate --statement \"y = A*x\" --shape \"A[m, n], x[n]\" --name matvec",
                   line.action(run_generate, options));
  add_problem_or_statement(generate, options.problem, "A built-in name, such as gemm-float64-nt");
  add_optional(generate, "--device", options.device, "opencl (the default) or cuda")->type_name("DEVICE");
  add_sizes(generate, options.sizes, "Of its main size");
  add_optional(generate, "-o,--output", options.output, "Default: the problem's name")->type_name("DIR");
  generate.add_flag("--list", options.list, "Print all that statements and built-in names can say");
  line.add_json(generate);
}

int run_space(const app::SpaceOptions& options, const Output& output) {
  output.print(app::count_space(options, log_reporter()), space_text, space_json);
  return kExitOk;
}

void add_space(CommandLine& line) {
  auto& options = line.options<app::SpaceOptions>();
  CLI::App& space = line.command("space", "Check a problem and count its configurations",
                                 "tunefarm space gemm --device opencl", line.action(run_space, options));
  add_problem_or_statement(space, options.problem,
                           "A problem file, T1 file, recording or HLO module, or a built-in name");
  add_optional(space, "--device", options.device, "Prune by this device's limits")->type_name("DEVICE");
  add_sizes(space, options.sizes, "Override a size");
  line.add_json(space);
}

int run_check(const app::CheckOptions& options, const Output& output) {
  const bool shows_progress = isatty(STDERR_FILENO) != 0;
  const auto show_progress = [&](size_t done, size_t planned) {
    if (shows_progress) fmt::print(stderr, "\r\033[K{} of {}", done, planned);
  };
  // Text is printed for each target as soon as it is checked, whereas JSON is one document at the end.
  const auto show_target = [&](const app::CheckedTarget& checked) {
    if (shows_progress) fmt::print(stderr, "\r\033[K");
    if (!output.is_json) print_text(checked_target_text(checked));
  };
  const app::CheckResult result = app::check(options, log_reporter(), {show_progress, show_target});
  if (output.is_json) print_json(check_json(result));
  return result.is_sound() ? kExitOk : kExitFailed;
}

void add_check(CommandLine& line) {
  auto& options = line.options<app::CheckOptions>();
  CLI::App& check =
      line.command("check", "Compile configurations without running them, for CUDA without a GPU",
                   "tunefarm check gemm --arch sm_90 --sample 50", line.action(run_check, options));
  add_problem_or_statement(check, options.problem, "A problem file or T1 file, or a built-in name");
  add_list(check, "--arch", options.architectures, "A CUDA architecture, such as sm_80")->type_name("ARCH");
  add_list(check, "--device", options.devices,
           "One of this machine (default: the first that fits, else sm_90)")
      ->type_name("DEVICE");
  add_sizes(check, options.sizes, "Override a size");
  CLI::Option* sample =
      check.add_option("--sample", options.sample, "The default, and then random configurations")
          ->type_name("N")
          ->transform(whole_number(1, kAny))
          ->capture_default_str();
  check.add_flag("--all", options.all, "Every configuration")->excludes(sample);
  add_seed(check, options.seed, "Of the sample");
  check.add_option("--compilers", options.compilers, "Side by side (default: one a core)")
      ->type_name("N")
      ->transform(whole_number(1, 256));
  add_compile_timeout(check, options.compile_timeout);
  add_optional(check, "--data-dir", options.store.data_dir,
               "Keeps the cubins (default: ~/.local/share/tunefarm)")
      ->type_name("DIR");
  line.add_json(check);
}

int run_single(const app::RunOnceOptions& options, const Output& output) {
  const app::SingleRun run = app::run_once(options, log_reporter());
  output.print(run, single_run_text, single_run_json);
  return run.outcome.ok() ? kExitOk : kExitFailed;
}

void add_run(CommandLine& line) {
  auto& options = line.options<app::RunOnceOptions>();
  CLI::App& run = line.command("run", "Run and check a kernel's default configuration, and keep nothing",
                               "tunefarm run gemm --size m=64,n=64,k=64", line.action(run_single, options));
  add_problem_or_statement(run, options.problem, "A problem file or T1 file, or a built-in name");
  add_optional(run, "--device", options.device, "Default: the first that fits")->type_name("DEVICE");
  add_sizes(run, options.sizes, "Override a size");
  run.add_option("--timeout", options.timeout, "Limit of one launch")
      ->type_name("TIME")
      ->capture_default_str();
  add_compile_timeout(run, options.compile_timeout);
  add_allow_mps(run, options.allows_mps);
  add_sandbox_flags(run, options.sandbox);
  add_optional(run, "--data-dir", options.store.data_dir,
               "Keeps compiled code (default: ~/.local/share/tunefarm)")
      ->type_name("DIR");
  line.add_json(run);
}

void add_search(CommandLine& line, CLI::App& to, app::TuneOptions& options) {
  to.add_option("--strategy", options.strategy, fmt::format("{}", fmt::join(strategy_names(), ", ")))
      ->capture_default_str();
  to.add_option(
        "--budget", options.budget,
        "Trials for each device and size (without any budget, auto ends when more are unlikely to pay)")
      ->type_name("TRIALS")
      ->transform(whole_number(1, kAny));
  add_optional(to, "--time", options.time, "Time to search, such as 60s, 5m or 2h; the finals come on top")
      ->type_name("TIME");
  to.add_option("--patience", options.patience, "Stop after so many trials without a better one")
      ->type_name("TRIALS")
      ->transform(whole_number(1, kAny));
  add_seed(to, options.seed, "Of the search");
  to.add_option("--window", options.window,
                "Programs that an adaptive strategy keeps in flight (default: more as it goes on)")
      ->transform(whole_number(1, kMaxWindow));
  to.add_option("--timeout", options.timeout, "Limit of one launch")
      ->type_name("TIME")
      ->capture_default_str();
  add_compile_timeout(to, options.compile_timeout);
  to.add_option(
        "--portfolio", options.portfolio,
        fmt::format("The most variants that serve all sizes (default: {}); 0 for none", kUsualVariants))
      ->type_name("K")
      ->transform(whole_number(0, kMaxVariants));
  add_method(to, options.method);
  to.add_flag("--no-warm-start", options.no_warm_start,
              "Learn nothing from other devices, sizes and sources");
  to.add_flag("--no-verify", options.no_verify, "Compare no outputs; the profile says so");
  add_optional(to, "--origin", options.origin)->group("");
  line.add_json_progress(to);
  line.add_json(to);
}

void add_problem(CLI::App& to, app::TuneOptions& options) {
  add_problem_or_statement(to, options.problem,
                           "A problem file, T1 file, recording or HLO module, or a built-in name; by default "
                           "a replay device's file");
  add_sizes(to, options.sizes, "Override sizes; a name given again adds another size, and lists make a grid");
  add_optional(to, "--calls", options.calls,
               "Tune at the sizes of a program's calls: a CSV with their counts")
      ->type_name("FILE");
  to.add_flag("--fresh", options.fresh, "Measure everything anew");
}

void add_local_farm(CommandLine& line, CLI::App& to, app::TuneOptions& options) {
  add_list(to, "--device", options.devices,
           hardware_id_forms() +
               ", command, sim:NAME, replay:FILE or replay:FOLDER (default: as the problem asks)")
      ->type_name("DEVICE");
  add_search(line, to, options);
  add_optional(to, "--model", options.model, "The device of a recording");
  add_device_settings(to, options.settings);
  add_compilers(to, options.compilers);
  add_allow_commands(to, options.allows_commands);
  add_sandbox_flags(to, options.sandbox);
  to.add_flag("--profile", options.reports_wall_clock, "Say where the wall clock went");
  add_store(to, options.store);
}

// Prints a campaign's results, and then logs the remarks on them.
void print_results(const app::CampaignResults& results, const Output& output) {
  output.print(results, results_text, results_json);
  std::fflush(stdout);
  for (const auto& [level, text] : results_remarks(results)) {
    switch (level) {
      case Remark::Level::kInfo:
        spdlog::info("{}", text);
        break;
      case Remark::Level::kWarning:
        spdlog::warn("{}", text);
        break;
      case Remark::Level::kError:
        spdlog::error("{}", text);
        break;
    }
  }
}

int run_tune(const app::TuneOptions& options, const Output& output) {
  ProgressDisplay display(output.has_json_progress);
  const app::CampaignResults results = app::tune(options, log_reporter(), display.listener());
  print_results(results, output);
  if (!results.has_succeeded()) return kExitFailed;

  if (options.output) {
    app::write_tuned_module(results, *options.output);
  } else if (results.problem.module() && !output.is_json) {
    spdlog::info("--output FILE writes the module with these layouts");
  }
  return kExitOk;
}

void add_tune(CommandLine& line) {
  auto& options = line.options<app::TuneOptions>();
  CLI::App& tune = line.command("tune", "Find the fastest correct variant, and store it",
                                "tunefarm tune gemm --device opencl --time 60s --size m=512,n=512",
                                line.action(run_tune, options));
  add_problem(tune, options);
  add_optional(tune, "-o,--output", options.output, "With HLO: for the module with its tuned layouts")
      ->type_name("FILE");
  add_local_farm(line, tune, options);
}

void add_recheck(CommandLine& line) {
  auto& options = line.options<app::TuneOptions>();
  options.recheck = true;
  CLI::App& recheck =
      line.command("recheck", "Verify and time the stored leaders again; search where they moved",
                   "tunefarm recheck gemm --device opencl", line.action(run_tune, options));
  add_optional(recheck, "PROBLEM", options.problem.name_or_path,
               "A problem's file, or its name for the source in the store");
  add_sizes(recheck, options.sizes, "Only at these sizes (default: all that this model has)");
  add_local_farm(line, recheck, options);
}

int run_submit(const app::SubmitOptions& options, const Output& output) {
  ProgressDisplay display(output.has_json_progress);
  const app::Submitted submitted = app::submit(options, log_reporter(), display.listener());
  if (!submitted.results) {
    output.print(submitted.progress, campaign_id_text, campaign_json);
    return kExitOk;
  }

  print_results(*submitted.results, output);
  if (submitted.is_cancelled()) spdlog::error("the campaign was cancelled");
  if (submitted.has_passed_deadline)
    spdlog::warn("the deadline has passed; campaign {} goes on", submitted.progress.campaign());
  return submitted.results->has_succeeded() && !submitted.is_cancelled() ? kExitOk : kExitFailed;
}

void add_submit(CommandLine& line) {
  auto& options = line.options<app::SubmitOptions>();
  CLI::App& submit =
      line.command("submit", "Have a lab's workers tune a problem",
                   "tunefarm submit gemm --type gpu --budget 500 --wait", line.action(run_submit, options));
  app::TuneOptions& tune = options.tune;
  add_list(submit, "--vendor", options.vendors, "Only devices of this vendor");
  add_list(submit, "--type", options.types, "Only gpu, cpu or accelerator");
  add_list(submit, "--generation", options.generations, "Only this generation, such as ampere");
  add_list(submit, "--model", options.models, "Only models with these words in their name");
  add_list(submit, "--device", tune.devices,
           "opencl, cuda, hip or sim for the fleet's; with :N, :NAME or replay:FILE, for the class of that "
           "one here")
      ->type_name("DEVICE");
  submit.add_flag("--wait", options.wait,
                  "Wait for the classes that are connected now, and print the results");
  add_optional(submit, "--deadline", options.deadline, "Wait at most so long, or until \"2027-01-04 08:00\"")
      ->type_name("TIME");
  submit.add_flag("--follow", options.follow, "Tune classes that join later too, until it is cancelled");
  submit
      .add_option("--priority", options.priority,
                  "A higher one goes first; equals share the fleet (default: 0)")
      ->check(CLI::Range(-kMaxPriority, kMaxPriority).description(""));
  add_problem(submit, tune);
  submit.add_flag("--recheck", tune.recheck, "Do as `recheck` does, on the fleet")->excludes("--calls");
  add_search(line, submit, tune);
  for (CLI::Option* option : add_device_settings(submit, tune.settings)) option->group("");
  add_compilers(submit, tune.compilers)->group("");
  add_lab(submit, tune.store);
}

int run_reproduce(const app::ReproduceOptions& options, const Output& output) {
  output.print(app::reproduce_trial(options, log_reporter()), reproduced_text, reproduced_json);
  if (!output.is_json) spdlog::info("`make run` in that folder runs it without tunefarm");
  return kExitOk;
}

void add_reproduce(CommandLine& line) {
  auto& options = line.options<app::ReproduceOptions>();
  CLI::App& reproduce = line.command(
      "reproduce", "Write a folder that shows a trial's failure without tunefarm",
      "tunefarm reproduce 3f2a9c0d41b7e865.5be01c77.12 --output bug", line.action(run_reproduce, options));
  reproduce.add_option("TRIAL", options.trial, "Its id, as the results show it")->required();
  add_optional(reproduce, "-o,--output", options.output, "A new or empty folder (default: trial-ID)")
      ->type_name("DIR");
  line.add_json(reproduce);
  add_lab(reproduce, options.store);
}

}  // namespace

void add_tuning_commands(CommandLine& line) {
  add_generate(line);
  add_space(line);
  add_check(line);
  add_run(line);
  add_tune(line);
  add_recheck(line);
  add_submit(line);
  add_reproduce(line);
}

}  // namespace tunefarm::cli
