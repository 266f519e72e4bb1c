// The command that prints a shell's completion script.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/command_line.h"
#include "common/backend_traits.h"
#include "common/objective.h"
#include "common/trial.h"
#include "search/search.h"
#include "simulator/gpu.h"

namespace tunefarm::cli {
namespace {

std::map<std::string, std::vector<std::string>> values_to_complete() {
  std::vector<std::string> devices = backend_names();
  devices.emplace_back(kCommandBackend);
  for (const std::string& name : sim::simulated_names()) devices.push_back("sim:" + name);
  return {{"--device", devices},
          {"--strategy", strategy_names()},
          {"--objective", objective_names()},
          {"--cache", {"warm", "cold"}},
          {"--type", {"gpu", "cpu", "accelerator"}},
          {"--role", {"worker", "submitter", "reader"}}};
}

// Returns the long flags of each listed command.
std::map<std::string, std::vector<std::string>> flags_to_complete(const CLI::App& app) {
  std::map<std::string, std::vector<std::string>> all;
  for (const CLI::App* command :
       app.get_subcommands([](const CLI::App* each) { return !each->get_group().empty(); })) {
    for (const CLI::Option* option : command->get_options()) {
      if (!option->get_group().empty() && !option->get_lnames().empty())
        all[command->get_name()].push_back("--" + option->get_lnames()[0]);
    }
  }
  return all;
}

// Returns the Bash completion script. Bash splits words at ':' and '=', so the script reads the line as it
// was typed. A word without a match is completed as a file.
std::string bash_completion(const CLI::App& app) {
  std::vector<std::string> commands;
  std::string cases;
  for (const auto& [flag, values] : values_to_complete())
    cases += fmt::format("    *\\ {}\\ *) words='{}' ;;\n", flag, fmt::join(values, " "));
  cases += "    completion\\ *) words='bash zsh fish' ;;\n";
  for (const auto& [command, flags] : flags_to_complete(app)) {
    commands.push_back(command);
    cases += fmt::format("    {}\\ *\\ -*) words='{}' ;;\n", command, fmt::join(flags, " "));
  }
  return fmt::format(R"(_tunefarm() {{
  local line=${{COMP_LINE:0:$COMP_POINT}} words=
  local word=${{line##* }} before=${{line% *}}
  local rest=${{line#* }}
  case "${{rest%% *}} ${{before##* }} $word" in
{}  esac
  [[ $rest == *\ * ]] || words='{} --help --version'
  COMPREPLY=($(compgen -W "$words" -- "$word"))
  [[ $word != *:* || -n ${{ZSH_VERSION-}} ]] || COMPREPLY=("${{COMPREPLY[@]#*:}}")
}}
complete -o default -F _tunefarm tunefarm
)",
                     cases, fmt::join(commands, " "));
}

std::string fish_completion(const CLI::App& app) {
  const auto values = values_to_complete();
  std::string text;
  for (const auto& [command, flags] : flags_to_complete(app)) {
    text += fmt::format("complete -c tunefarm -f -n __fish_use_subcommand -a {}\n", command);
    for (const std::string& flag : flags) {
      text += fmt::format(
          "complete -c tunefarm -n '__fish_seen_subcommand_from {}' -l {}{}\n", command, flag.substr(2),
          values.contains(flag) ? fmt::format(" -x -a '{}'", fmt::join(values.at(flag), " ")) : "");
    }
  }
  return text;
}

}  // namespace

void add_completion(CommandLine& line) {
  auto& shell = line.options<std::string>();
  line.command("completion", "Print a shell's completion of commands and flags",
               "source <(tunefarm completion bash)",
               [&line, &shell] {
                 fmt::print("{}{}", shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "",
                            shell == "fish" ? fish_completion(line.app()) : bash_completion(line.app()));
                 return kExitOk;
               })
      .add_option("SHELL", shell, "bash, zsh or fish")
      ->required()
      ->transform(CLI::IsMember({"bash", "zsh", "fish"}, CLI::ignore_case).description(""));
}

}  // namespace tunefarm::cli
