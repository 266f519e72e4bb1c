#include "cli/flags/command_line.h"

#include <fmt/format.h>

#include "common/text.h"
#include "worker/runner/devices/noise.h"

namespace tunefarm::cli {
namespace {

// Returns an environment variable, or an empty string. CLI11's envname() is not used: where commands share
// their flags, an unused command's variable would override the user's flag.
std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

CommandLine::CommandLine() {
  app_.set_version_flag("--version", "tunefarm " TUNEFARM_VERSION);
  app_.require_subcommand(1);
  app_.footer("Example:\n  tunefarm init blur.cl && tunefarm tune blur.toml");
  add_first_steps(*this);
  add_tuning_commands(*this);
  add_hardware_commands(*this);
  add_profile_commands(*this);
  add_sharing_commands(*this);
  add_lab_commands(*this);
  add_store_commands(*this);
}

int CommandLine::run(int argc, char** argv) {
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
  unsetenv("TUNEFARM_REDIS");  // A server or a worker that we start has no use for these.
  unsetenv("TUNEFARM_INVITATION");
  return chosen_();
}

CLI::App& CommandLine::command(const std::string& name, const std::string& summary,
                               const std::string& example, std::function<int()> action) {
  CLI::App& added = *app_.add_subcommand(name, summary);
  added.callback([this, action = std::move(action)] { chosen_ = action; });
  if (example.empty()) return *added.group("");
  listed_commands_.push_back(name);
  return *added.footer("Example:\n  " + example);
}

// Validates a decimal number in a range. CLI11 alone would read "-1" as a huge number and "010" as eight.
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

void add_json(CLI::App& to, bool& json) { to.add_flag("--json", json, "Print one JSON document"); }

void add_sizes(CLI::App& to, std::vector<std::string>& sizes, const std::string& help) {
  to.add_option("--size", sizes, help)->type_name("NAME=VALUE")->allow_extra_args(false);
}

void add_store(CLI::App& to, StoreFlags& store) {
  to.add_option("--data-dir", store.data_dir, "The private store and keys (default: ~/.local/share/tunefarm)")
      ->type_name("DIR");
  store.redis_url = environment("TUNEFARM_REDIS");
  to.add_option("--redis", store.redis_url,
                "Use this server: redis://[[USER]:PASSWORD@]HOST[:PORT][/DB] (default: $TUNEFARM_REDIS)")
      ->type_name("URL");
}

void add_lab(CLI::App& to, StoreFlags& store) {
  store.invitation = environment("TUNEFARM_INVITATION");
  to.add_option("--invitation", store.invitation,
                "Reach the coordinator of another machine (default: $TUNEFARM_INVITATION)")
      ->type_name("FILE");
  add_store(to, store);
}

CLI::Option* add_list(CLI::App& to, const std::string& flag, std::vector<std::string>& values,
                      const std::string& help) {
  return to.add_option(flag, values, help + "; may repeat")->allow_extra_args(false);
}

void add_method(CLI::App& to, MethodFlags& method) {
  to.add_option("--objective", method.objective,
                "With " + backend_with(Capability::kEnergy).title +
                    ": time (the default), energy, or edp for their product");
  to.add_option("--cache", method.cache,
                "warm (the default), or cold to clear the caches before each launch");
  to.add_flag("--keep-entry-layouts", method.keeps_entry_layouts,
              "With HLO: the parameters and results keep theirs");
  to.add_flag("--allow-fp16-accumulation", method.allows_fp16_accumulation,
              "With HLO: tensor cores may sum f16 products in f16");
}

void add_allow_commands(CLI::App& to, bool& allows) {
  to.add_flag("--allow-commands", allows, "Run the programs that problems name, with your rights");
}

CLI::Option* add_compilers(CLI::App& to, std::optional<uint32_t>& compilers) {
  return to.add_option("--compilers", compilers, "Processes that compile side by side (default: one a core)")
      ->type_name("N")
      ->transform(whole_number(0, 256));
}

std::vector<CLI::Option*> add_running(CLI::App& to, double& replay_delay, std::string& replay_noise,
                                      uint64_t& memory_limit, uint32_t& workers) {
  return {to.add_option("--workers", workers,
                        "For each device; they compile together and time in turns (default: 1; in a `tune` "
                        "on a processor, one a core)")
              ->transform(whole_number(1, 256)),
          to.add_option("--replay-noise", replay_noise,
                        "Added to a replay's times: jitter=0.05,spells=0.3,drift=0.1,slow=0.2,seed=1")
              ->type_name("SETTINGS")
              ->each([](const std::string& settings) { static_cast<void>(Noise(settings)); }),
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

std::string hardware_id_forms() { return fmt::format("{}[:N]", fmt::join(backend_names(), "[:N], ")); }

}  // namespace tunefarm::cli
