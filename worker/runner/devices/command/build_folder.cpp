#include "worker/runner/devices/command/build_folder.h"

#include <fmt/format.h>

#include <csignal>
#include <cstring>
#include <fstream>

#include "backends/accelerator.h"
#include "common/text.h"
#include "worker/runner/devices/command/failures.h"

namespace tunefarm::command {
namespace {

using Event = Process::Event;

Reply with_time(Reply reply, bool needs_time, double wall_seconds) {
  if (!needs_time) reply.times_ms = {1000 * wall_seconds};
  if (reply.times_ms.empty())
    throw VariantFailure(Status::kLaunchError,
                         R"(its reply has no "time_ms"; clock = "wall" times it from outside)");
  return reply;
}

// Returns whether the evidence has the words with which Python, C++, libc, GPU drivers or XLA report a lack
// of memory, or the signal with which Linux answers one.
bool shows_lack_of_memory(const VariantFailure& failure) {
  const std::string evidence = lower_case(failure.what());
  const std::vector<std::string> signs{"memoryerror",
                                       "bad_alloc",
                                       "out of memory",
                                       "out_of_memory",
                                       "out_of_host_memory",
                                       "allocate memory",
                                       "memory allocation",
                                       "allocation_failure",
                                       "alloc_failed",
                                       "resource_exhausted",
                                       lower_case(describe_exit(SIGKILL))};
  return std::ranges::any_of(
      signs, [&](const std::string& sign) { return evidence.find(sign) != std::string::npos; });
}

}  // namespace

void write_scratch_file(const std::filesystem::path& path, std::string_view contents) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
  std::ofstream file(path, std::ios::binary);
  file << contents;
  file.close();
  if (!file) {
    throw VariantFailure(
        failure(Status::kOverLimits, fmt::format("cannot write {}: {}", path.string(), std::strerror(errno))),
        /*is_machine_bound=*/true);
  }
}

// The folder's name is short because programs make sockets in it, and a socket's path has a length limit.
BuildFolder::Folder::Folder() {
  static size_t count = 0;
  path = std::filesystem::absolute(std::to_string(++count));
  std::filesystem::create_directory(path);
}

BuildFolder::Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

BuildFolder::BuildFolder(const Problem& problem, std::vector<std::string> build, PhaseReporter& phases)
    : build_(std::move(build)) {
  for (const std::string& file : problem.commands()->files) {
    const std::filesystem::path path = folder() / file;
    std::filesystem::create_directories(path.parent_path());
    write_scratch_file(path, *problem.files.entries().at(file).contents);
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  }

  if (!build_.empty()) run_build(phases);
  for (const auto& entry : std::filesystem::directory_iterator(folder())) built_.insert(entry.path());
}

void BuildFolder::run_build(PhaseReporter& phases) {
  phases.enter(Phase::COMPILING);
  Process process(build_, folder());
  process.send("", /*is_last=*/true);
  const Event event = process.await(phases.limits().compile_s, /*wants_line=*/false);
  phases.enter(Phase::PREPARING);
  throw_if_failed(process, event, build_[0], Phase::COMPILING, phases.limits());
  build_ms_ = 1000 * process.ending().seconds;
}

Reply BuildFolder::run(const Request& request, PhaseReporter& phases) {
  return request.serves ? ask_server(request, phases) : run_once(request, phases);
}

// Runs the program in a new process. Only the last line of its output can be a reply; the rest is ignored.
Reply BuildFolder::run_once(const Request& request, PhaseReporter& phases) const {
  phases.enter(Phase::LAUNCHING);
  Process process(request.command, folder());
  process.send(request.line, /*is_last=*/true);
  const Event event = process.await(phases.limits().launch_s, /*wants_line=*/false);
  phases.enter(Phase::PREPARING);

  const std::string_view printed = trimmed(process.output());
  const std::string_view line = trimmed(printed.substr(printed.rfind('\n') + 1));
  if (event == Event::kEnd && looks_like_reply(line)) parse_reply(line);  // throws a reported failure
  throw_if_failed(process, event, request.command[0], Phase::LAUNCHING, phases.limits());
  const bool has_reply = request.needs_time || looks_like_reply(line);
  if (has_reply && line.empty()) {
    throw VariantFailure(
        Status::kLaunchError,
        R"(it printed no reply such as {"time_ms": 1.5}; clock = "wall" times it from outside)" +
            last_words_of(process));
  }
  return with_time(has_reply ? parse_reply(line) : Reply(), request.needs_time, process.ending().seconds);
}

// Finalists are checked at many sizes, whose servers must not displace those that the search still needs.
size_t BuildFolder::keep_servers(size_t maximum) {
  if (servers_.size() > maximum) {
    servers_.remove_if(
        [&](const Server& server) { return !server.serves_tuned_size && &server != &servers_.front(); });
  }
  while (servers_.size() > maximum) servers_.pop_back();
  return servers_.size();
}

void BuildFolder::forget_runs() {
  servers_.clear();
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder(), ignored)) {
    if (!built_.contains(entry.path())) std::filesystem::remove_all(entry.path(), ignored);
  }
}

void BuildFolder::end_server_if_busy() {
  if (!servers_.empty() && !servers_.front().process.comes_to_rest()) servers_.pop_front();
}

bool BuildFolder::bring_server_to_front(const std::vector<std::string>& command) {
  const auto found = std::ranges::find(servers_, command, &Server::command);
  if (found != servers_.end()) servers_.splice(servers_.begin(), servers_, found);
  return found != servers_.end();
}

// Sends the request to a server that is at rest. Where one runs out of memory after earlier requests, those
// or the other servers may have filled it, so a new one is asked, alone.
Reply BuildFolder::ask_server(const Request& request, PhaseReporter& phases) {
  if (bring_server_to_front(request.command)) end_server_if_busy();
  const bool has_served = !servers_.empty();
  try {
    return exchange_with_server(request, phases);
  } catch (const VariantFailure& failure) {
    if (!has_served || !request.restore_files || !shows_lack_of_memory(failure)) throw;
  }
  servers_.clear();
  request.restore_files();
  return exchange_with_server(request, phases);
}

// Sends the request to the server, and starts that if needed. A new request also gets the compile time limit,
// as the server may compile for it.
Reply BuildFolder::exchange_with_server(const Request& request, PhaseReporter& phases) {
  if (!bring_server_to_front(request.command)) servers_.emplace_front(request.command, folder());
  Process& server = servers_.front().process;
  servers_.front().serves_tuned_size |= request.is_at_tuned_size;
  const bool is_new = servers_.front().answered.insert(request.line).second;
  const Phase::Kind phase = is_new ? Phase::STARTING : Phase::LAUNCHING;
  const TimeLimits& limits = phases.limits();
  phases.enter(phase);
  const double began_at = steady_seconds();
  server.send(request.line, /*is_last=*/false);
  const Event event = server.await(limits.launch_s + (is_new ? limits.compile_s : 0), /*wants_line=*/true);
  const double seconds = steady_seconds() - began_at;
  phases.enter(Phase::PREPARING);

  throw_if_failed(server, event, request.command[0], phase, limits);
  if (event == Event::kEnd)
    throw VariantFailure(Status::kLaunchError,
                         request.command[0] + " ended without a reply" + last_words_of(server));
  return with_time(parse_reply(trimmed(server.output())), request.needs_time, seconds);
}

}  // namespace tunefarm::command
