// The commands that run a lab.
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "app/coordinator.h"
#include "app/lab.h"
#include "app/worker.h"
#include "cli/command_line.h"
#include "cli/shared_flags.h"
#include "common/system.h"
#include "dashboard/server.h"
#include "views/key_list.h"
#include "views/lab_view.h"
#include "worker/runner/runner.h"

namespace tunefarm::cli {
namespace {

// Adds timestamps to the log, for the commands that run for days.
void log_with_times() { spdlog::set_pattern("%Y-%m-%d %T %l: %v"); }

int run_coordinator(const app::CoordinatorOptions& options, const Output& /*output*/) {
  log_with_times();
  app::serve_as_coordinator(options, log_reporter(), [](const app::DashboardSettings& settings) {
    auto server = std::make_shared<dashboard::Server>(settings, log_reporter());
    spdlog::info("the dashboard is at {}", server->url());
    return server;
  });
  return kExitOk;
}

void add_coordinator(CommandLine& line) {
  auto& options = line.options<app::CoordinatorOptions>();
  CLI::App& coordinator = line.command(
      "coordinator", "Run a lab's campaigns, or stand by for its coordinator",
      "tunefarm coordinator --listen tcp://0.0.0.0:7411 --http", line.action(run_coordinator, options));
  add_optional(coordinator, "--listen", options.listen, "Default: tcp://127.0.0.1:7411")
      ->type_name("ADDRESS");
  add_optional(coordinator, "--advertise", options.advertise,
               "How others reach it, where that is not its host name and port")
      ->type_name("ADDRESS");
  CLI::Option* http = coordinator
                          .add_option_function<std::string>(
                              "--http",
                              [&options](const std::string& address) {
                                options.serves_dashboard = true;
                                if (!address.empty()) options.http_address = address;
                              },
                              "Serve the dashboard and the API; alone, it is 127.0.0.1:7412")
                          ->expected(0, 1)
                          ->type_name("HOST:PORT");
  add_list(coordinator, "--http-host", options.http_hosts, "Another name under which browsers reach it")
      ->type_name("NAME")
      ->needs(http);
  add_optional(coordinator, "--http-token-file", options.http_token_file,
               "Holds the token that requests need (default: none on loopback, else a new one in --data-dir)")
      ->type_name("FILE")
      ->needs(http);
  add_store(coordinator, options.store);
}

int run_lab_worker(const app::WorkerCommandOptions& options, const Output& /*output*/) {
  if (!options.team) log_with_times();
  app::serve_as_worker(options, log_reporter());
  return kExitOk;
}

void add_worker(CommandLine& line) {
  auto& options = line.options<app::WorkerCommandOptions>();
  CLI::App& worker =
      line.command("worker", "Perform a coordinator's trials on this machine's devices",
                   "tunefarm worker --invitation lab.invitation", line.action(run_lab_worker, options));
  CLI::Option* device =
      add_list(worker, "--device", options.devices,
               hardware_id_forms() + ", command, sim:NAME, replay:FILE or replay:FOLDER (default: all)")
          ->type_name("DEVICE");
  add_optional(worker, "--model", options.model, "The device of a recording")->needs(device);
  add_device_settings(worker, options.settings);
  add_compilers(worker, options.compilers);
  add_allow_commands(worker, options.allows_commands);
  add_sandbox_flags(worker, options.sandbox);
  add_optional(worker, "--name", options.name, "As `status` shows it (default: the host's name)");
  worker
      .add_option("--drain-timeout", options.drain_timeout, "How long it may finish its trials after SIGTERM")
      ->type_name("TIME")
      ->capture_default_str();
  add_optional(worker, "--exit-when-idle", options.exit_when_idle, "Leave after so long without a trial")
      ->type_name("TIME");
  add_optional(worker, "--health-file", options.health_file,
               "Touched each second while a coordinator answers")
      ->type_name("FILE");
  add_optional(worker, "--team", options.team)->needs(device)->group("");
  add_optional(worker, "--shared-folder", options.shared_folder)->group("");
  add_optional(worker, "--device-class", options.device_class)->group("");
  add_optional(worker, "--stable-name", options.stable_name)->group("");
  add_optional(worker, "--card", options.card)->group("");
  worker.add_flag("--exclusive-card", options.is_card_exclusive)->group("");
  add_lab(worker, options.store);
}

void add_runner(CommandLine& line) {
  CLI::App& runner = line.command("runner", "Run a worker's kernels", "", run_runner);
  runner.add_option("--device", "Only labels the process");
}

// Prints a status. While watching, JSON takes one line, and text replaces the last on a terminal.
void print_status(const app::LabStatus& lab, bool watches, const Output& output) {
  if (output.is_json) {
    print_text(dump(status_json(lab.status, lab.coordinator), watches ? -1 : 2) + "\n");
  } else {
    if (watches) print_text(isatty(STDOUT_FILENO) != 0 ? "\033[H\033[2J" : "\n");
    print_text(status_text(lab.status, lab.coordinator));
  }
  if (!lab.is_last && std::fflush(stdout) != 0) throw_errno("cannot write the status");
}

int run_status(const app::CampaignOptions& options, const Output& output) {
  app::report_status(options, log_reporter(),
                     [&](const app::LabStatus& lab) { print_status(lab, options.watch, output); });
  return kExitOk;
}

int run_control(const app::CampaignOptions& options, wire::ToCoordinator::Control::Action action,
                const Output& output) {
  output.print(app::control_campaign(options, action, log_reporter()), campaign_state_text, campaign_json);
  return kExitOk;
}

void add_campaign_commands(CommandLine& line) {
  auto& options = line.options<app::CampaignOptions>();
  using Control = wire::ToCoordinator::Control;
  const auto add_flags = [&line, &options](CLI::App& to) {
    line.add_json(to);
    add_lab(to, options.store);
    return add_optional(to, "CAMPAIGN", options.campaign,
                        "Its id or the beginning of that, or its problem's name");
  };
  CLI::App& status = line.command("status", "Show a lab's workers and campaigns", "tunefarm status --watch",
                                  line.action(run_status, options));
  status.add_flag("--watch", options.watch, "Again each second, until CAMPAIGN ends");
  add_flags(status);
  const auto add_control = [&](const std::string& name, const std::string& summary, Control::Action action) {
    add_flags(line.command(name, summary, "tunefarm " + name + " gemm", [&line, &options, action] {
      return run_control(options, action, line.output());
    }))->required();
  };
  add_control("pause", "Give a campaign no more workers for now", Control::PAUSE);
  add_control("resume", "Carry on with a paused campaign", Control::RESUME);
  add_control("cancel", "End a campaign; its trials stay in the store", Control::CANCEL);
}

int run_invite(const app::KeyListOptions& options, const Output& output) {
  output.print(app::invite(options, log_reporter()), invited_text, invited_json);
  return kExitOk;
}

int run_revoke(const app::KeyListOptions& options, const Output& output) {
  app::revoke_key(options, log_reporter());
  output.print(options.name, revoked_text, revoked_json);
  return kExitOk;
}

int run_members(const app::KeyListOptions& options, const Output& output) {
  output.print(app::list_keys(options.store, log_reporter()), keys_text, keys_json);
  return kExitOk;
}

void add_key_list_commands(CommandLine& line) {
  auto& options = line.options<app::KeyListOptions>();
  CLI::App& invite = line.command("invite", "Give another machine or person a key to the lab",
                                  "tunefarm invite rack1 --role worker --output rack1.invitation",
                                  line.action(run_invite, options));
  invite.add_option("NAME", options.name, "By which to revoke it")->required();
  invite.add_option("--role", options.role, "worker, submitter or reader")->required();
  add_list(invite, "--address", options.addresses, "Of the coordinator (default: as it advertises)")
      ->type_name("ADDRESS");
  add_optional(invite, "-o,--output", options.output, "Default: standard output")->type_name("FILE");
  CLI::App& revoke = line.command("revoke", "Take a key back, at once", "tunefarm revoke rack1",
                                  line.action(run_revoke, options));
  revoke.add_option("NAME", options.name, "As it was invited")->required();
  CLI::App& members = line.command("members", "List the keys of a lab", "tunefarm members",
                                   line.action(run_members, options));
  for (CLI::App* each : {&invite, &revoke, &members}) {
    line.add_json(*each);
    add_store(*each, options.store);
  }
}

}  // namespace

void add_lab_commands(CommandLine& line) {
  add_coordinator(line);
  add_worker(line);
  add_runner(line);
  add_campaign_commands(line);
  add_key_list_commands(line);
}

}  // namespace tunefarm::cli
