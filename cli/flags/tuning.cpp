// The flags of the commands that generate, count, check and tune a problem, or reproduce a trial.
#include <fmt/format.h>

#include <limits>

#include "cli/flags/command_line.h"
#include "common/wire/protocol.h"
#include "search/dispatch/portfolio.h"
#include "search/search.h"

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
void add_problem_or_statement(CLI::App& to, std::string& problem, StatementFlags& flags,
                              const std::string& help) {
  CLI::Option* named = to.add_option("PROBLEM", problem, help);
  CLI::Option* statement =
      to.add_option("--statement", flags.text, "In place of PROBLEM: \"y = a*x + y; s = dot(y, y)\"")
          ->type_name("TEXT")
          ->excludes(named);
  add_list(to, "--shape", flags.shapes, "Its vectors and matrices: \"x[n], A[m, n] col\"")
      ->type_name("SHAPES")
      ->needs(statement);
  to.add_option("--precision", flags.precision, "Of its reals: float32 (the default) or float64")
      ->needs(statement);
  to.add_option("--name", flags.name, "Under which its results are stored")->needs(statement);
  to.add_flag("--padded", flags.padded, "Its variants may need sizes that are multiples of their blocks")
      ->needs(statement);
}

void add_generate(CommandLine& line) {
  auto& flags = line.flags<GenerateFlags>();
  CLI::App& generate =
      line.command("generate", "Write the files of a statement's or a built-in problem, to edit",
                   "tunefarm generate --statement \"y = A*x\" --shape \"A[m, n], x[n]\" --name matvec",
                   [&flags] { return run_generate(flags); });
  add_problem_or_statement(generate, flags.problem, flags.statement,
                           "A built-in name, such as gemm-float64-nt");
  generate.add_option("--device", flags.device, "opencl (the default) or cuda")->type_name("DEVICE");
  add_sizes(generate, flags.sizes, "Of its main size");
  generate.add_option("-o,--output", flags.output, "Default: the problem's name")->type_name("DIR");
  generate.add_flag("--list", flags.list, "Print all that statements and built-in names can say");
  add_json(generate, flags.json);
}

void add_space(CommandLine& line) {
  auto& flags = line.flags<SpaceFlags>();
  CLI::App& space =
      line.command("space", "Check a problem and count its configurations",
                   "tunefarm space gemm --device opencl", [&flags] { return run_space(flags); });
  add_problem_or_statement(space, flags.problem, flags.statement,
                           "A problem file, T1 file, recording or HLO module, or a built-in name");
  space.add_option("--device", flags.device, "Prune by this device's limits")->type_name("DEVICE");
  add_sizes(space, flags.sizes, "Override a size");
  add_json(space, flags.json);
}

void add_check(CommandLine& line) {
  auto& flags = line.flags<CheckFlags>();
  CLI::App& check =
      line.command("check", "Compile configurations without running them, for CUDA without a GPU",
                   "tunefarm check gemm --arch sm_90 --sample 50", [&flags] { return run_check(flags); });
  add_problem_or_statement(check, flags.problem, flags.statement,
                           "A problem file or T1 file, or a built-in name");
  add_list(check, "--arch", flags.architectures, "A CUDA architecture, such as sm_80")->type_name("ARCH");
  add_list(check, "--device", flags.devices, "One of this machine (default: the first that fits, else sm_90)")
      ->type_name("DEVICE");
  add_sizes(check, flags.sizes, "Override a size");
  CLI::Option* sample =
      check.add_option("--sample", flags.sample, "The default, and then random configurations")
          ->type_name("N")
          ->transform(whole_number(1, kAny))
          ->capture_default_str();
  check.add_flag("--all", flags.all, "Every configuration")->excludes(sample);
  add_seed(check, flags.seed, "Of the sample");
  check.add_option("--compilers", flags.compilers, "Side by side (default: one a core)")
      ->type_name("N")
      ->transform(whole_number(1, 256));
  add_compile_timeout(check, flags.compile_timeout);
  check.add_option("--data-dir", flags.store.data_dir, "Keeps the cubins (default: ~/.local/share/tunefarm)")
      ->type_name("DIR");
  add_json(check, flags.json);
}

void add_search(CLI::App& to, TuneFlags& flags) {
  to.add_option("--strategy", flags.strategy, fmt::format("{}", fmt::join(strategy_names(), ", ")))
      ->capture_default_str();
  to.add_option("--budget", flags.budget,
                "Trials for each device and size (default: 200, without another budget)")
      ->type_name("TRIALS")
      ->transform(whole_number(1, kAny));
  to.add_option("--time", flags.time, "Time to search, such as 60s, 5m or 2h; the finals come on top")
      ->type_name("TIME");
  to.add_option("--patience", flags.patience, "Stop after so many trials without a better one")
      ->type_name("TRIALS")
      ->transform(whole_number(1, kAny));
  add_seed(to, flags.seed, "Of the search");
  to.add_option("--window", flags.window, "Trials that an adaptive strategy keeps in flight")
      ->transform(whole_number(1, kMaxWindow))
      ->capture_default_str();
  to.add_option("--timeout", flags.timeout, "Limit of one launch")->type_name("TIME")->capture_default_str();
  add_compile_timeout(to, flags.compile_timeout);
  to.add_option(
        "--portfolio", flags.portfolio,
        fmt::format("The most variants that serve all sizes (default: {}); 0 for none", kUsualVariants))
      ->type_name("K")
      ->transform(whole_number(0, kMaxVariants));
  add_method(to, flags.method);
  to.add_flag("--no-warm-start", flags.no_warm_start, "Learn nothing from other devices, sizes and sources");
  to.add_flag("--no-verify", flags.no_verify, "Compare no outputs; the profile says so");
  to.add_option("--origin", flags.origin)->group("");
  to.add_flag("--json-progress", flags.progress_as_json,
              "Show progress as lines of JSON, for a program to read");
  add_json(to, flags.json);
}

void add_problem(CLI::App& to, TuneFlags& flags) {
  add_problem_or_statement(to, flags.problem, flags.statement,
                           "A problem file, T1 file, recording or HLO module, or a built-in name; by default "
                           "a replay device's file");
  add_sizes(to, flags.sizes, "Override sizes; a name given again adds another size, and lists make a grid");
  to.add_option("--calls", flags.calls, "Tune at the sizes of a program's calls: a CSV with their counts")
      ->type_name("FILE");
  to.add_flag("--fresh", flags.fresh, "Measure everything anew");
}

void add_local_farm(CLI::App& to, TuneFlags& flags) {
  add_list(to, "--device", flags.devices,
           hardware_id_forms() + ", command, sim:NAME or replay:FILE (default: as the problem asks)")
      ->type_name("DEVICE");
  add_search(to, flags);
  to.add_option("--model", flags.model, "The device of a recording");
  add_running(to, flags.replay_delay, flags.replay_noise, flags.memory_limit, flags.workers);
  add_compilers(to, flags.compilers);
  add_allow_commands(to, flags.allows_commands);
  to.add_flag("--profile", flags.profile, "Say where the wall clock went");
  add_store(to, flags.store);
}

void add_tune(CommandLine& line) {
  auto& flags = line.flags<TuneFlags>();
  CLI::App& tune = line.command("tune", "Find the fastest correct variant, and store it",
                                "tunefarm tune gemm --device opencl --time 60s --size m=512,n=512",
                                [&flags] { return run_tune(flags); });
  add_problem(tune, flags);
  tune.add_option("-o,--output", flags.output, "With HLO: for the module with its tuned layouts")
      ->type_name("FILE");
  add_local_farm(tune, flags);
}

void add_recheck(CommandLine& line) {
  auto& flags = line.flags<TuneFlags>();
  flags.recheck = true;
  CLI::App& recheck =
      line.command("recheck", "Verify and time the stored leaders again; search where they moved",
                   "tunefarm recheck gemm --device opencl", [&flags] { return run_tune(flags); });
  recheck.add_option("PROBLEM", flags.problem, "A problem's file, or its name for the source in the store");
  add_sizes(recheck, flags.sizes, "Only at these sizes (default: all that this model has)");
  add_local_farm(recheck, flags);
}

void add_submit(CommandLine& line) {
  auto& flags = line.flags<SubmitFlags>();
  CLI::App& submit = line.command("submit", "Have a lab's workers tune a problem",
                                  "tunefarm submit gemm --type gpu --budget 500 --wait",
                                  [&flags] { return run_submit(flags); });
  TuneFlags& tune = flags.tune;
  add_list(submit, "--vendor", flags.vendors, "Only devices of this vendor");
  add_list(submit, "--type", flags.types, "Only gpu, cpu or accelerator");
  add_list(submit, "--generation", flags.generations, "Only this generation, such as ampere");
  add_list(submit, "--model", flags.models, "Only models with these words in their name");
  add_list(
      submit, "--device", tune.devices,
      "opencl, cuda or sim for the fleet's; with :N, :NAME or replay:FILE, for the class of that one here")
      ->type_name("DEVICE");
  submit.add_flag("--wait", flags.wait, "Wait for the classes that are connected now, and print the results");
  submit.add_option("--deadline", flags.deadline, "Wait at most so long, or until \"2027-01-04 08:00\"")
      ->type_name("TIME");
  submit.add_flag("--follow", flags.follow, "Tune classes that join later too, until it is cancelled");
  submit
      .add_option("--priority", flags.priority,
                  "A higher one goes first; equals share the fleet (default: 0)")
      ->check(CLI::Range(-kMaxPriority, kMaxPriority).description(""));
  add_problem(submit, tune);
  submit.add_flag("--recheck", tune.recheck, "Do as `recheck` does, on the fleet")->excludes("--calls");
  add_search(submit, tune);
  for (CLI::Option* option :
       add_running(submit, tune.replay_delay, tune.replay_noise, tune.memory_limit, tune.workers))
    option->group("");
  add_compilers(submit, tune.compilers)->group("");
  add_lab(submit, tune.store);
}

void add_reproduce(CommandLine& line) {
  auto& flags = line.flags<ReproduceFlags>();
  CLI::App& reproduce =
      line.command("reproduce", "Write a folder that shows a trial's failure without tunefarm",
                   "tunefarm reproduce 3f2a9c0d41b7e865.5be01c77.12 --output bug",
                   [&flags] { return run_reproduce(flags); });
  reproduce.add_option("TRIAL", flags.trial, "Its id, as the results show it")->required();
  reproduce.add_option("-o,--output", flags.output, "A new or empty folder (default: trial-ID)")
      ->type_name("DIR");
  add_json(reproduce, flags.json);
  add_lab(reproduce, flags.store);
}

}  // namespace

void add_tuning_commands(CommandLine& line) {
  add_generate(line);
  add_space(line);
  add_check(line);
  add_tune(line);
  add_recheck(line);
  add_submit(line);
  add_reproduce(line);
}

}  // namespace tunefarm::cli
