#include "worker/runner/devices/tensors/fork_server.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <cstdlib>

#include "worker/runner/devices/command/failures.h"

namespace tunefarm::tensors {

ForkServer::Way ForkServer::way_for(const Problem& problem, PhaseReporter& phases) {
  if (const char* callers = std::getenv(kCallersSocketVariable)) return {{"attach", callers}};
  const TensorProgram& program = *problem.tensors();
  const std::string key = fmt::format("{} {} {}", problem.files.entries().at(program.adapter_file).hash,
                                      program.is_interpreted, program.python);
  if (!process_ || key != key_ ||
      process_->await(0, /*wants_line=*/false) != command::Process::Event::kTimeUp)
    start(problem, phases);
  key_ = key;
  return {{"attach"}, channel_.fd()};
}

// The server prints a line once it listens, and only then imports.
void ForkServer::start(const Problem& problem, PhaseReporter& phases) {
  const TensorProgram& program = *problem.tensors();
  process_.reset();
  folder_.emplace().add(problem, program.adapter_file);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_errno("cannot connect to Python");
  channel_ = File(ends[0]);
  const File servers_end(ends[1]);
  process_.emplace(adapter_command(program, {"fork", program.is_interpreted ? "interpreted" : "compiled"}),
                   folder_->path(), servers_end.fd());
  phases.enter(Phase::PREPARING);
  const command::Process::Event event =
      process_->await(preparation_limit_s(phases.limits()), /*wants_line=*/true);
  command::throw_if_failed(*process_, event, program.python, Phase::PREPARING, phases.limits());
}

}  // namespace tunefarm::tensors
