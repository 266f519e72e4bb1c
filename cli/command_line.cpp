#include "cli/command_line.h"

#include <fmt/format.h>

#include "common/error.h"

namespace tunefarm::cli {

CommandLine::CommandLine() {
  app_.set_version_flag("--version", "tunefarm " TUNEFARM_VERSION);
  app_.require_subcommand(1);
  app_.footer("Example:\n  tunefarm init blur.cl && tunefarm tune blur.toml");
  add_first_steps(*this);
  add_completion(*this);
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
  unsetenv("TUNEFARM_REDIS");  // no runner may inherit its password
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

void CommandLine::add_json(CLI::App& to) {
  to.add_flag("--json", output_.is_json, "Print one JSON document");
}

void CommandLine::add_json_progress(CLI::App& to) {
  to.add_flag("--json-progress", output_.has_json_progress,
              "Show progress as lines of JSON, for a program to read");
}

}  // namespace tunefarm::cli
