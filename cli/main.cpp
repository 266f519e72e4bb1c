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
#include "common/wire/protocol.h"
#include "search/search.h"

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

// For the commands that run for days.
void log_with_times() { spdlog::set_pattern("%Y-%m-%d %T %l: %v"); }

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
    add_reproduce();
    add_coordinator();
    add_worker();
    add_submit();
    add_campaign_commands();
    add_member_commands();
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
    unsetenv("TUNEFARM_REDIS");  // no runner may inherit its password
    unsetenv("TUNEFARM_INVITATION");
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

  // Not CLI11's envname(): where commands share their flags, that of an unused one would overrule the user's.
  static std::string environment(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
  }

  static void add_store(CLI::App& to, StoreFlags& store) {
    to.add_option("--data-dir", store.data_dir,
                  "The private store and keys (default: ~/.local/share/tunefarm)")
        ->type_name("DIR");
    store.redis_url = environment("TUNEFARM_REDIS");
    to.add_option("--redis", store.redis_url,
                  "Use this server: redis://[[USER]:PASSWORD@]HOST[:PORT][/DB] (default: $TUNEFARM_REDIS)")
        ->type_name("URL");
  }

  static void add_lab(CLI::App& to, StoreFlags& store) {
    store.invitation = environment("TUNEFARM_INVITATION");
    to.add_option("--invitation", store.invitation,
                  "Reach the coordinator of another machine (default: $TUNEFARM_INVITATION)")
        ->type_name("FILE");
    add_store(to, store);
  }

  static CLI::Option* add_list(CLI::App& to, const std::string& flag, std::vector<std::string>& values,
                               const std::string& help) {
    return to.add_option(flag, values, help + "; may repeat")->allow_extra_args(false);
  }

  // How a device is run. Returns the options.
  static std::vector<CLI::Option*> add_running(CLI::App& to, double& replay_delay, uint64_t& memory_limit,
                                               uint32_t& workers) {
    return {to.add_option("--workers", workers, "For each device; they compile together and time in turns")
                ->transform(whole_number(1, 256))
                ->capture_default_str(),
            to.add_option("--replay-delay", replay_delay,
                          "The share of its recorded delays that a replay takes; 1 is real time")
                ->type_name("SCALE")
                ->check(CLI::Range(0.0, 1000.0).description(""))
                ->capture_default_str(),
            to.add_option("--memory-limit", memory_limit,
                          "Of each runner, such as 8G (default: 3/4 of the machine's memory)")
                ->type_name("SIZE")
                ->check(CLI::Range(uint64_t{256} << 20, uint64_t{1} << 50).description(""))
                ->transform(CLI::AsSizeValue(false).description(""))};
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

  static void add_search(CLI::App& to, TuneFlags& flags) {
    constexpr uint64_t kAny = std::numeric_limits<uint64_t>::max();
    to.add_option("PROBLEM", flags.problem,
                  "A problem file, T1 file or recording, or gemm; by default a replay device's file");
    add_sizes(to, flags.sizes, "Override sizes; a name given again adds another size");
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
    to.add_option("--seed", flags.seed, "Of the search")
        ->transform(whole_number(0, kAny))
        ->capture_default_str();
    to.add_option("--window", flags.window, "Trials that an adaptive strategy keeps in flight")
        ->transform(whole_number(1, kMostWindow))
        ->capture_default_str();
    to.add_option("--timeout", flags.timeout, "Limit of one launch")
        ->type_name("TIME")
        ->capture_default_str();
    to.add_option("--compile-timeout", flags.compile_timeout, "Limit of one compilation")
        ->type_name("TIME")
        ->capture_default_str();
    to.add_flag("--no-warm-start", flags.no_warm_start,
                "Learn nothing from other devices, sizes and sources");
    to.add_flag("--fresh", flags.fresh, "Measure everything anew");
    to.add_flag("--no-verify", flags.no_verify, "Compare no outputs; the profile says so");
    add_json(to, flags.json);
  }

  void add_tune() {
    CLI::App& tune = command("tune", "Find the fastest correct variant, and store it",
                             "tunefarm tune gemm --device opencl --time 60s --size m=512,n=512",
                             [this] { return run_tune(tune_); });
    add_list(tune, "--device", tune_.devices, "opencl (the default), opencl:N or replay:FILE")
        ->type_name("DEVICE");
    add_search(tune, tune_);
    tune.add_option("--model", tune_.model, "The device of a recording");
    add_running(tune, tune_.replay_delay, tune_.memory_limit, tune_.workers);
    add_store(tune, tune_.store);
  }

  void add_submit() {
    CLI::App& submit = command("submit", "Have a lab's workers tune a problem",
                               "tunefarm submit gemm --type gpu --budget 500 --wait",
                               [this] { return run_submit(submit_); });
    TuneFlags& tune = submit_.tune;
    add_list(submit, "--vendor", submit_.vendors, "Only devices of this vendor");
    add_list(submit, "--type", submit_.types, "Only gpu, cpu or accelerator");
    add_list(submit, "--generation", submit_.generations, "Only this generation, such as ampere");
    add_list(submit, "--model", submit_.models, "Only models with these words in their name");
    add_list(submit, "--device", tune.devices,
             "opencl for the fleet's; opencl:N or replay:FILE for the class of that one here")
        ->type_name("DEVICE");
    submit.add_flag("--wait", submit_.wait,
                    "Wait for the classes that are connected now, and print the results");
    submit.add_option("--deadline", submit_.deadline, "Wait at most so long, or until \"2027-01-04 08:00\"")
        ->type_name("TIME");
    submit.add_flag("--follow", submit_.follow, "Tune classes that join later too, until it is cancelled");
    submit
        .add_option("--priority", submit_.priority,
                    "A higher one goes first; equals share the fleet (default: 0)")
        ->check(CLI::Range(-kMostPriority, kMostPriority).description(""));
    add_search(submit, tune);
    for (CLI::Option* option : add_running(submit, tune.replay_delay, tune.memory_limit, tune.workers))
      option->group("");
    add_lab(submit, tune.store);
  }

  void add_coordinator() {
    CLI::App& coordinator = command("coordinator", "Run a lab's campaigns, or stand by for its coordinator",
                                    "tunefarm coordinator --listen tcp://0.0.0.0:7411", [this] {
                                      log_with_times();
                                      return run_coordinator(coordinator_);
                                    });
    coordinator.add_option("--listen", coordinator_.listen, "Default: tcp://127.0.0.1:7411")
        ->type_name("ADDRESS");
    coordinator
        .add_option("--advertise", coordinator_.advertise,
                    "How others reach it, where that is not its host name and port")
        ->type_name("ADDRESS");
    add_store(coordinator, coordinator_.store);
  }

  void add_worker() {
    CLI::App& worker = command("worker", "Perform a coordinator's trials on this machine's devices",
                               "tunefarm worker --invitation lab.invitation", [this] {
                                 if (worker_.team.empty()) log_with_times();
                                 return run_worker(worker_);
                               });
    CLI::Option* device =
        add_list(worker, "--device", worker_.devices, "opencl, opencl:N or replay:FILE (default: all)")
            ->type_name("DEVICE");
    worker.add_option("--model", worker_.model, "The device of a recording")->needs(device);
    add_running(worker, worker_.replay_delay, worker_.memory_limit, worker_.workers);
    worker.add_option("--name", worker_.name, "As `status` shows it (default: the host's name)");
    worker
        .add_option("--drain-timeout", worker_.drain_timeout,
                    "How long it may finish its trials after SIGTERM")
        ->type_name("TIME")
        ->capture_default_str();
    worker.add_option("--exit-when-idle", worker_.exit_when_idle, "Leave after so long without a trial")
        ->type_name("TIME");
    worker
        .add_option("--health-file", worker_.health_file, "Touched each second while a coordinator answers")
        ->type_name("FILE");
    worker.add_option("--team", worker_.team)->needs(device)->group("");
    worker.add_option("--device-class", worker_.device_class)->group("");
    add_lab(worker, worker_.store);
  }

  void add_campaign_commands() {
    using Control = wire::ToCoordinator::Control;
    const auto add_flags = [this](CLI::App& to) {
      add_json(to, campaign_.json);
      add_lab(to, campaign_.store);
      return to.add_option("CAMPAIGN", campaign_.campaign,
                           "Its id or the beginning of that, or its problem's name");
    };
    CLI::App& status = command("status", "Show a lab's workers and campaigns", "tunefarm status --watch",
                               [this] { return run_status(campaign_); });
    status.add_flag("--watch", campaign_.watch, "Again each second, until CAMPAIGN ends");
    add_flags(status);
    const auto add_control = [&](const std::string& name, const std::string& summary,
                                 Control::Action action) {
      add_flags(command(name, summary, "tunefarm " + name + " gemm", [this, action] {
        return run_control(campaign_, action);
      }))->required();
    };
    add_control("pause", "Give a campaign no more workers for now", Control::PAUSE);
    add_control("resume", "Carry on with a paused campaign", Control::RESUME);
    add_control("cancel", "End a campaign; its trials stay in the store", Control::CANCEL);
  }

  void add_member_commands() {
    CLI::App& invite = command("invite", "Give another machine or person a key to the lab",
                               "tunefarm invite rack1 --role worker --output rack1.invitation",
                               [this] { return run_invite(member_); });
    invite.add_option("NAME", member_.name, "By which to revoke it")->required();
    invite.add_option("--role", member_.role, "worker, submitter or reader")->required();
    add_list(invite, "--address", member_.addresses, "Of the coordinator (default: as it advertises)")
        ->type_name("ADDRESS");
    invite.add_option("-o,--output", member_.output, "Default: standard output")->type_name("FILE");
    CLI::App& revoke = command("revoke", "Take a key back, at once", "tunefarm revoke rack1",
                               [this] { return run_revoke(member_); });
    revoke.add_option("NAME", member_.name, "As it was invited")->required();
    CLI::App& members = command("members", "List the keys of a lab", "tunefarm members",
                                [this] { return run_members(member_); });
    for (CLI::App* each : {&invite, &revoke, &members}) {
      add_json(*each, member_.json);
      add_store(*each, member_.store);
    }
  }

  void add_reproduce() {
    CLI::App& reproduce = command("reproduce", "Write a folder that shows a trial's failure without tunefarm",
                                  "tunefarm reproduce 3f2a9c0d41b7e865.5be01c77.12 --output bug",
                                  [this] { return run_reproduce(reproduce_); });
    reproduce.add_option("TRIAL", reproduce_.trial, "Its id, as the results show it")->required();
    reproduce.add_option("-o,--output", reproduce_.output, "A new or empty folder (default: trial-ID)")
        ->type_name("DIR");
    add_json(reproduce, reproduce_.json);
    add_lab(reproduce, reproduce_.store);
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
    add_lab(best, best_.store);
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
    add_lab(out, export_.store);
  }

  void add_helpers() {
    CLI::App& runner =
        command("runner", "Run a worker's kernels", "", [this] { return run_runner(runner_, folder_); });
    runner.add_option("--device", runner_.id);
    runner.add_option("--model", runner_.model);
    add_running(runner, runner_.replay_delay, runner_.memory_limit, worker_.workers);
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
  ReproduceFlags reproduce_;
  CoordinatorFlags coordinator_;
  WorkerFlags worker_;
  SubmitFlags submit_;
  CampaignFlags campaign_;
  MemberFlags member_;
  DeviceSpec runner_;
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
