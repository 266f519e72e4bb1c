// The command line: flags, and the one place where exceptions become exit codes.
#include <fmt/format.h>
#include <spdlog/cfg/env.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/table.h"
#include "common/text.h"
#include "search/search.h"
#include "worker/agent.h"
#include "worker/runner.h"

namespace tunefarm::cli {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitBadInput = 2;

// CLI11 alone would read "-1" as a huge number and "010" as eight.
CLI::Validator whole_number(uint64_t least, uint64_t most) {
  return {[=](std::string& text) -> std::string {
            const std::optional<uint64_t> number = parse_number<uint64_t>(text);
            if (!number || *number < least || *number > most) {
              return fmt::format("expected a whole number from {} to {}, not '{}'", least, most, text);
            }
            text = std::to_string(*number);
            return "";
          },
          ""};
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "tunefarm " TUNEFARM_VERSION);
    app_.require_subcommand(1);
    add_devices();
    add_space();
    add_tune();
    add_best();
    add_import();
    add_export();
    add_helpers();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      if (!app_.get_subcommands().empty()) throw InputError(fmt::format("{}; see --help", error.what()));
      if (argc > 1) throw InputError(unknown_name("command", argv[1], listed_commands_));
      fmt::print(stderr, "{}", app_.help());
      return kExitBadInput;
    }
    return chosen_();
  }

 private:
  // A command without an example is one of our own helpers, and is not listed.
  CLI::App& command(const std::string& name, const std::string& summary, const std::string& example,
                    std::function<int()> action) {
    CLI::App& added = *app_.add_subcommand(name, summary);
    added.callback([this, action = std::move(action)] { chosen_ = action; });
    if (example.empty()) return *added.group("");
    listed_commands_.push_back(name);
    return *added.footer("Example:\n  " + example);
  }

  static void add_json(CLI::App& to, bool& json) { to.add_flag("--json", json, "Print one JSON document"); }

  static void add_sizes(CLI::App& to, std::vector<std::string>& sizes, const std::string& help) {
    to.add_option("--size", sizes, help)->type_name("NAME=VALUE")->allow_extra_args(false);
  }

  static void add_store(CLI::App& to, StoreFlags& store) {
    to.add_option("--data-dir", store.data_dir,
                  "The private store and keys (default: ~/.local/share/tunefarm)")
        ->type_name("DIR");
    to.add_option("--redis", store.redis_url, "Use this server: redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]")
        ->type_name("URL")
        ->envname("TUNEFARM_REDIS");
  }

  static void add_replay(CLI::App& to, std::string& model, double& delay) {
    to.add_option("--model", model, "The device of a recording");
    to.add_option("--replay-delay", delay,
                  "The share of its recorded delays that a replay takes; 1 is real time")
        ->type_name("SCALE")
        ->check(CLI::Range(0.0, 1000.0).description(""))
        ->capture_default_str();
  }

  void add_devices() {
    add_json(command("devices", "List this machine's devices", "tunefarm devices",
                     [this] { return run_devices(devices_json_); }),
             devices_json_);
  }

  void add_space() {
    CLI::App& space = command("space", "Check a problem and count its configurations",
                              "tunefarm space gemm --device opencl", [this] { return run_space(space_); });
    space.add_option("PROBLEM", space_.problem, "A problem file, T1 file or recording, or gemm")->required();
    space.add_option("--device", space_.device, "Prune by this device's limits")->type_name("DEVICE");
    add_sizes(space, space_.sizes, "Override a size");
    add_json(space, space_.json);
  }

  void add_tune() {
    constexpr uint64_t kAny = std::numeric_limits<uint64_t>::max();
    CLI::App& tune = command("tune", "Find the fastest correct variant, and store it",
                             "tunefarm tune gemm --device opencl --time 60s --size m=512,n=512",
                             [this] { return run_tune(tune_); });
    tune.add_option("PROBLEM", tune_.problem,
                    "A problem file, T1 file or recording, or gemm; by default a replay device's file");
    tune.add_option("--device", tune_.devices, "opencl (the default), opencl:N or replay:FILE; may repeat")
        ->type_name("DEVICE")
        ->allow_extra_args(false);
    add_sizes(tune, tune_.sizes, "Override sizes; a name given again adds another size");
    tune.add_option("--strategy", tune_.strategy, fmt::format("{}", fmt::join(strategy_names(), ", ")))
        ->capture_default_str();
    tune.add_option("--budget", tune_.budget,
                    "Trials for each device and size (default: 200, without another budget)")
        ->type_name("TRIALS")
        ->transform(whole_number(1, kAny));
    tune.add_option("--time", tune_.time, "Time to search, such as 60s, 5m or 2h; the finals come on top")
        ->type_name("TIME");
    tune.add_option("--patience", tune_.patience, "Stop after so many trials without a better one")
        ->type_name("TRIALS")
        ->transform(whole_number(1, kAny));
    tune.add_option("--seed", tune_.seed, "Of the search")
        ->transform(whole_number(0, kAny))
        ->capture_default_str();
    tune.add_option("--window", tune_.window, "Trials that an adaptive strategy keeps in flight")
        ->transform(whole_number(1, 65536))
        ->capture_default_str();
    tune.add_option("--workers", tune_.workers, "For each device; they compile together and time in turns")
        ->transform(whole_number(1, 256))
        ->capture_default_str();
    tune.add_option("--timeout", tune_.timeout, "Limit of one launch")
        ->type_name("TIME")
        ->capture_default_str();
    tune.add_option("--compile-timeout", tune_.compile_timeout, "Limit of one compilation")
        ->type_name("TIME")
        ->capture_default_str();
    add_replay(tune, tune_.model, tune_.replay_delay);
    tune.add_flag("--no-warm-start", tune_.no_warm_start,
                  "Learn nothing from other devices, sizes and sources");
    tune.add_flag("--fresh", tune_.fresh, "Measure everything anew");
    tune.add_flag("--no-verify", tune_.no_verify, "Compare no outputs; the profile says so");
    add_json(tune, tune_.json);
    add_store(tune, tune_.store);
  }

  void add_best() {
    CLI::App& best = command("best", "Print the stored profile of a device",
                             "tunefarm best gemm --device opencl --json", [this] { return run_best(best_); });
    best.add_option("NAME", best_.name, "A problem's name, or its file")->required();
    CLI::Option* device =
        best.add_option("--device", best_.device, "opencl (the default), opencl:N or replay:FILE")
            ->type_name("DEVICE");
    CLI::Option* vendor =
        best.add_option("--vendor", best_.vendor, "Describe a device in place of --device")->excludes(device);
    vendor->needs(best.add_option("--type", best_.type, "gpu, cpu or accelerator")->needs(vendor));
    vendor->needs(best.add_option("--generation", best_.generation, "Such as ampere or zen3")->needs(vendor));
    best.add_option("--model", best_.model, "As `devices` prints it; or the device of a recording");
    add_sizes(best, best_.sizes, "Override a value of the problem's main size");
    add_json(best, best_.json);
    add_store(best, best_.store);
  }

  void add_import() {
    CLI::App& in = command("import", "Store Kernel Tuner caches and T4 results as trials and profiles",
                           "tunefarm import cache.json.gz --model \"AMD Instinct MI250X\"",
                           [this] { return run_import(import_); });
    in.add_option("FILE", import_.files, "Gzipped or not")->required();
    in.add_option("--model", import_.model,
                  "The device of the files that name none or, where all do, of all");
    in.add_option("--name", import_.name, "The problem (default: the file's kernel, else the file's name)");
    add_sizes(in, import_.sizes, "The size at which they were measured, in place of their own");
    add_json(in, import_.json);
    add_store(in, import_.store);
  }

  void add_export() {
    CLI::App& out = command("export", "Write a problem's trials as a Kernel Tuner cache, T4 results or CSV",
                            "tunefarm export gemm --format t4 --output gemm.json.gz",
                            [this] { return run_export(export_); });
    out.add_option("NAME", export_.name, "The problem's name")->required();
    out.add_option("--format", export_.format, "kernel-tuner, t4 or csv");
    out.add_option("-o,--output", export_.output, "Gzipped where it ends in .gz (default: standard output)")
        ->type_name("FILE");
    out.add_option("--device", export_.device, "Only of this device")->type_name("DEVICE");
    out.add_option("--model", export_.model, "Only of this model");
    out.add_option("--backend", export_.backend, "Only of opencl, replay or import");
    out.add_option("--campaign", export_.campaign, "Only of this campaign");
    add_sizes(out, export_.sizes, "Only at this size");
    add_store(out, export_.store);
  }

  void add_helpers() {
    CLI::App& worker = command("worker", "Perform a coordinator's trials", "", [this] {
      run_worker(worker_);
      return 0;
    });
    worker.add_option("--device", worker_.device.id)->required();
    add_replay(worker, worker_.device.model, worker_.device.replay_delay);
    worker.add_option("--invitation", worker_.invitation)->required();
    worker.add_option("--data-dir", worker_.data_dir)->required();
    worker.add_option("--team", worker_.team);

    CLI::App& runner = command("runner", "Run a worker's kernels", "",
                               [this] { return run_runner(worker_.device, folder_); });
    runner.add_option("--device", worker_.device.id);
    add_replay(runner, worker_.device.model, worker_.device.replay_delay);
    runner.add_option("--scratch", folder_);

    command("supervise-store", "Keep a private Redis server", "",
            [this] { return supervise_server(folder_); })
        .add_option("FOLDER", folder_)
        ->required();
  }

  CLI::App app_{"Finds the fastest correct variant of a kernel, and remembers it by device.", "tunefarm"};
  std::vector<std::string> listed_commands_;
  std::function<int()> chosen_;
  bool devices_json_ = false;
  SpaceFlags space_;
  TuneFlags tune_;
  BestFlags best_;
  ImportFlags import_;
  ExportFlags export_;
  WorkerOptions worker_;
  std::string folder_;
};

// Standard output is for results. On a terminal a log line first wipes the progress line.
void set_up_logging() {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("tunefarm"));
  spdlog::set_pattern(isatty(STDERR_FILENO) != 0 ? "\r\033[K%l: %v" : "%l: %v");
  spdlog::cfg::load_env_levels();
}

int run_guarded(int argc, char** argv) {
  const auto report = [](const std::exception& error, int exit_code) {
    spdlog::error("{}", printable(error.what()));
    return exit_code;
  };
  try {
    const int exit_code = CommandLine().run(argc, argv);
    if (std::fflush(stdout) != 0) throw_errno("cannot write the result");
    return exit_code;
  } catch (const InputError& error) {
    return report(error, kExitBadInput);
  } catch (const std::exception& error) {
    return report(error, stop_signal() != 0 ? 128 + stop_signal() : kExitFailed);
  }
}

}  // namespace
}  // namespace tunefarm::cli

int main(int argc, char** argv) {
  prctl(PR_SET_NAME, "tunefarm");  // helpers are started as /proc/self/exe
  std::signal(SIGPIPE, SIG_IGN);   // hiredis writes to sockets that may be closed
  tunefarm::cli::set_up_logging();
  return tunefarm::cli::run_guarded(argc, argv);
}
