#include "cli/shared_flags.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/backend_traits.h"
#include "common/objective.h"
#include "common/text.h"
#include "worker/runner/devices/noise.h"

namespace tunefarm::cli {
namespace {

// Returns an environment variable, if it has a value. CLI11's envname() is not used: where commands share
// their flags, an unused command's variable would override the user's flag.
std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? unless_empty(value) : std::nullopt;
}

}  // namespace

// Validates a decimal number in a range. CLI11 alone would read "-1" as a huge number and "010" as eight.
CLI::Validator whole_number(uint64_t minimum, uint64_t maximum) {
  return {[=](std::string& text) -> std::string {
            const std::optional<uint64_t> number = parse_number<uint64_t>(text);
            if (!number || *number < minimum || *number > maximum) {
              return fmt::format("expected a whole number from {} to {}, not '{}'", minimum, maximum, text);
            }
            text = std::to_string(*number);
            return "";
          },
          ""};
}

CLI::Option* add_optional(CLI::App& to, const std::string& flag, std::optional<std::string>& value,
                          const std::string& help) {
  return to.add_option_function<std::string>(
      flag, [&value](const std::string& text) { value = unless_empty(text); }, help);
}

void add_sizes(CLI::App& to, std::vector<std::string>& sizes, const std::string& help) {
  to.add_option("--size", sizes, help)->type_name("NAME=VALUE")->allow_extra_args(false);
}

void add_store(CLI::App& to, app::StoreOptions& store) {
  add_optional(to, "--data-dir", store.data_dir,
               "The private store and keys (default: ~/.local/share/tunefarm)")
      ->type_name("DIR");
  store.redis_url = environment("TUNEFARM_REDIS");
  add_optional(to, "--redis", store.redis_url,
               "Use this server: redis://[[USER]:PASSWORD@]HOST[:PORT][/DB] (default: $TUNEFARM_REDIS)")
      ->type_name("URL");
}

void add_lab(CLI::App& to, app::StoreOptions& store) {
  store.invitation = environment("TUNEFARM_INVITATION");
  add_optional(to, "--invitation", store.invitation,
               "Reach the coordinator of another machine (default: $TUNEFARM_INVITATION)")
      ->type_name("FILE");
  add_store(to, store);
}

CLI::Option* add_list(CLI::App& to, const std::string& flag, std::vector<std::string>& values,
                      const std::string& help) {
  return to.add_option(flag, values, help + "; may repeat")->allow_extra_args(false);
}

void add_method(CLI::App& to, app::MethodOptions& method) {
  add_optional(to, "--objective", method.objective,
               fmt::format("What to minimize, if the back end can measure it: {} (default: time)",
                           fmt::join(objective_names(), ", ")));
  add_optional(to, "--cache", method.cache,
               "warm (the default), or cold to clear the caches before each launch");
  to.add_flag("--keep-entry-layouts", method.keeps_entry_layouts,
              "With HLO: the parameters and results keep theirs");
  to.add_flag("--allow-fp16-accumulation", method.allows_fp16_accumulation,
              "With HLO: tensor cores may sum f16 products in f16");
}

void add_allow_commands(CLI::App& to, bool& allows) {
  to.add_flag("--allow-commands", allows, "Run the programs that problems name");
}

CLI::Option* add_allow_mps(CLI::App& to, bool& allows) {
  return to
      .add_flag("--allow-mps", allows, "Use a card under MPS, where a variant's fault can end other jobs")
      ->envname("TUNEFARM_ALLOW_MPS");
}

namespace {

void add_grant_flags(CLI::App& to, app::SandboxOptions& options) {
  const auto add_grants = [&](const char* flag, std::vector<std::string>& values, const char* kind,
                              const char* variable, const char* help) {
    to.add_option(flag, values, help)
        ->type_name(kind)
        ->allow_extra_args(false)
        ->envname(variable)
        ->delimiter(':');
  };
  add_grants("--allow-read", options.readable, "PATH", "TUNEFARM_ALLOW_READ",
             "Let sandboxed code read and run this");
  add_grants("--allow-write", options.writable, "PATH", "TUNEFARM_ALLOW_WRITE",
             "Let sandboxed code change this");
  add_grants("--allow-variable", options.variables, "NAME", "TUNEFARM_ALLOW_VARIABLE",
             "Let sandboxed code see this variable; * is a wildcard");
  to.add_flag("--allow-network", options.allows_network, "Let sandboxed code use the network");
}

}  // namespace

void add_sandbox_flags(CLI::App& to, app::SandboxOptions& options) {
  add_grant_flags(to, options);
  to.add_flag("--no-sandbox", options.is_off, "Run submitted code with all of your rights");
}

void add_sandbox_flags(CLI::App& to, app::LocalSandboxOptions& options) {
  to.add_flag("--sandbox", options.is_on, "Keep the problem's code from your files, as a lab's worker does")
      ->envname("TUNEFARM_SANDBOX");
  add_grant_flags(to, options.grants);
}

CLI::Option* add_compilers(CLI::App& to, std::optional<uint32_t>& compilers) {
  return to.add_option("--compilers", compilers, "Processes that compile side by side (default: one a core)")
      ->type_name("N")
      ->transform(whole_number(0, 256));
}

std::vector<CLI::Option*> add_device_settings(CLI::App& to, app::DeviceSettings& settings) {
  return {to.add_option("--workers", settings.workers,
                        "For each device; they compile together and time in turns (default: one a core for a "
                        "processor, a simulated device or a program with a build; otherwise 1)")
              ->transform(whole_number(1, 256)),
          add_optional(to, "--replay-noise", settings.replay_noise,
                       "Added to a replay's times: jitter=0.05,spells=0.3,drift=0.1,slow=0.2,seed=1")
              ->type_name("SETTINGS")
              ->each([](const std::string& text) { static_cast<void>(Noise(text)); }),
          to.add_option("--replay-delay", settings.replay_delay,
                        "The share of its recorded delays that a replay takes; 1 is real time")
              ->type_name("SCALE")
              ->check(CLI::Range(0.0, 1000.0).description(""))
              ->capture_default_str(),
          to.add_option("--memory-limit", settings.memory_limit,
                        "Of each runner, such as 8G (default: 3/4 of the machine's memory)")
              ->type_name("SIZE")
              ->check(CLI::Range(uint64_t{256} << 20, uint64_t{1} << 50).description(""))
              ->transform(CLI::AsSizeValue(false).description("")),
          add_allow_mps(to, settings.allows_mps)};
}

std::string hardware_id_forms() { return fmt::format("{}[:N]", fmt::join(backend_names(), "[:N], ")); }

}  // namespace tunefarm::cli
