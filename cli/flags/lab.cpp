// The flags of the commands that run a lab.
#include <spdlog/spdlog.h>

#include "cli/flags/command_line.h"
#include "worker/runner/runner.h"

namespace tunefarm::cli {
namespace {

// Adds timestamps to the log, for the commands that run for days.
void log_with_times() { spdlog::set_pattern("%Y-%m-%d %T %l: %v"); }

void add_coordinator(CommandLine& line) {
  auto& flags = line.flags<CoordinatorFlags>();
  CLI::App& coordinator =
      line.command("coordinator", "Run a lab's campaigns, or stand by for its coordinator",
                   "tunefarm coordinator --listen tcp://0.0.0.0:7411 --http", [&flags] {
                     log_with_times();
                     return run_coordinator(flags);
                   });
  coordinator.add_option("--listen", flags.listen, "Default: tcp://127.0.0.1:7411")->type_name("ADDRESS");
  coordinator
      .add_option("--advertise", flags.advertise,
                  "How others reach it, where that is not its host name and port")
      ->type_name("ADDRESS");
  CLI::Option* http = coordinator
                          .add_option_function<std::string>(
                              "--http", [&flags](const std::string& address) { flags.http = address; },
                              "Serve the dashboard and the API; alone, it is 127.0.0.1:7412")
                          ->expected(0, 1)
                          ->type_name("HOST:PORT");
  add_list(coordinator, "--http-host", flags.http_hosts, "Another name under which browsers reach it")
      ->type_name("NAME")
      ->needs(http);
  coordinator
      .add_option(
          "--http-token-file", flags.http_token_file,
          "Holds the token that requests need (default: none on loopback, else a new one in --data-dir)")
      ->type_name("FILE")
      ->needs(http);
  add_store(coordinator, flags.store);
}

void add_worker(CommandLine& line) {
  auto& flags = line.flags<WorkerFlags>();
  CLI::App& worker = line.command("worker", "Perform a coordinator's trials on this machine's devices",
                                  "tunefarm worker --invitation lab.invitation", [&flags] {
                                    if (flags.team.empty()) log_with_times();
                                    return run_worker(flags);
                                  });
  CLI::Option* device = add_list(worker, "--device", flags.devices,
                                 hardware_id_forms() + ", command, sim:NAME or replay:FILE (default: all)")
                            ->type_name("DEVICE");
  worker.add_option("--model", flags.model, "The device of a recording")->needs(device);
  add_running(worker, flags.replay_delay, flags.replay_noise, flags.memory_limit, flags.workers);
  add_compilers(worker, flags.compilers);
  add_allow_commands(worker, flags.allows_commands);
  worker.add_option("--name", flags.name, "As `status` shows it (default: the host's name)");
  worker
      .add_option("--drain-timeout", flags.drain_timeout, "How long it may finish its trials after SIGTERM")
      ->type_name("TIME")
      ->capture_default_str();
  worker.add_option("--exit-when-idle", flags.exit_when_idle, "Leave after so long without a trial")
      ->type_name("TIME");
  worker.add_option("--health-file", flags.health_file, "Touched each second while a coordinator answers")
      ->type_name("FILE");
  worker.add_option("--team", flags.team)->needs(device)->group("");
  worker.add_option("--references", flags.reference_folder)->group("");
  worker.add_option("--device-class", flags.device_class)->group("");
  add_lab(worker, flags.store);
}

void add_runner(CommandLine& line) {
  CLI::App& runner = line.command("runner", "Run a worker's kernels", "", run_runner);
  runner.add_option("--device", "Only labels the process");
}

void add_campaign_commands(CommandLine& line) {
  auto& flags = line.flags<CampaignFlags>();
  using Control = wire::ToCoordinator::Control;
  const auto add_flags = [&flags](CLI::App& to) {
    add_json(to, flags.json);
    add_lab(to, flags.store);
    return to.add_option("CAMPAIGN", flags.campaign,
                         "Its id or the beginning of that, or its problem's name");
  };
  CLI::App& status = line.command("status", "Show a lab's workers and campaigns", "tunefarm status --watch",
                                  [&flags] { return run_status(flags); });
  status.add_flag("--watch", flags.watch, "Again each second, until CAMPAIGN ends");
  add_flags(status);
  const auto add_control = [&](const std::string& name, const std::string& summary, Control::Action action) {
    add_flags(line.command(name, summary, "tunefarm " + name + " gemm", [&flags, action] {
      return run_control(flags, action);
    }))->required();
  };
  add_control("pause", "Give a campaign no more workers for now", Control::PAUSE);
  add_control("resume", "Carry on with a paused campaign", Control::RESUME);
  add_control("cancel", "End a campaign; its trials stay in the store", Control::CANCEL);
}

void add_member_commands(CommandLine& line) {
  auto& flags = line.flags<MemberFlags>();
  CLI::App& invite = line.command("invite", "Give another machine or person a key to the lab",
                                  "tunefarm invite rack1 --role worker --output rack1.invitation",
                                  [&flags] { return run_invite(flags); });
  invite.add_option("NAME", flags.name, "By which to revoke it")->required();
  invite.add_option("--role", flags.role, "worker, submitter or reader")->required();
  add_list(invite, "--address", flags.addresses, "Of the coordinator (default: as it advertises)")
      ->type_name("ADDRESS");
  invite.add_option("-o,--output", flags.output, "Default: standard output")->type_name("FILE");
  CLI::App& revoke = line.command("revoke", "Take a key back, at once", "tunefarm revoke rack1",
                                  [&flags] { return run_revoke(flags); });
  revoke.add_option("NAME", flags.name, "As it was invited")->required();
  CLI::App& members = line.command("members", "List the keys of a lab", "tunefarm members",
                                   [&flags] { return run_members(flags); });
  for (CLI::App* each : {&invite, &revoke, &members}) {
    add_json(*each, flags.json);
    add_store(*each, flags.store);
  }
}

}  // namespace

void add_lab_commands(CommandLine& line) {
  add_coordinator(line);
  add_worker(line);
  add_runner(line);
  add_campaign_commands(line);
  add_member_commands(line);
}

}  // namespace tunefarm::cli
