#include "worker/reproduce/commands.h"

#include <fmt/format.h>

#include "worker/runner/devices/command/protocol.h"
#include "worker/runner/measure/contents.h"

namespace tunefarm {
namespace {

// Joins the words into a command line, each quoted for the shell.
std::string for_the_shell(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    line += line.empty() ? "'" : " '";
    for (const char letter : word) line += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
    line += "'";
  }
  return line;
}

}  // namespace

void write_commands(const Reproduction& trial, const Sizes& sizes, const Plan& plan,
                    const FileWriter& write) {
  const ProblemFiles& files = trial.problem.files;
  for (const std::string& file : trial.problem.commands()->files)
    write("files/" + file, *files.entries().at(file).contents);
  for (const BoundArgument& buffer : plan.arguments) {
    if (!buffer.spec->is_shared()) continue;
    const std::string name = file_of_buffer(buffer.spec->name);
    write("files/" + name, initial_contents(buffer, files));
    if (buffer.expected_file) write("expected/" + name, file_contents(buffer, *buffer.expected_file, files));
  }

  write("request.json", command::request_for(plan, sizes, trial.config));
  write("evidence.txt", fmt::format("Trial {} on {}: {}\n{}\n", trial.trial_id, trial.device.label(),
                                    to_string(trial.outcome.status), trial.outcome.evidence));
  write("run.sh",
        fmt::format("# Runs the trial's commands in work/. It limits no time, and compares no output.\n"
                    "set -e\nrm -rf work\nmkdir -p files\ncp -r files work\nchmod -R u+x work\ncd "
                    "work\n{}\n{} <../request.json\n",
                    for_the_shell(plan.build), for_the_shell(plan.run)));
  write("Makefile", "run:\n\tsh run.sh\n");
}

}  // namespace tunefarm
