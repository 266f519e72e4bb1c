#include "worker/runner/devices/tensors/adapter.h"

#include <fmt/format.h>

#include "backends/accelerator.h"
#include "worker/runner/devices/command/build_folder.h"
#include "worker/runner/devices/command/failures.h"

namespace tunefarm::tensors {
namespace {

Json reply_in(const std::string& line) try { return parse_json(line, {}); } catch (const InputError&) {
  throw VariantFailure(Status::kLaunchError, fmt::format("the adapter's reply is not JSON: {:.200}", line));
}

// Throws the failure that a reply reports, if it reports one.
void throw_if_reported(const Json& reply) {
  if (reply.contains("problem")) throw InputError(text_member(reply, "problem"));
  if (!reply.contains("status")) return;
  Outcome outcome = failure(Status::kLaunchError, text_member(reply, "error"));
  for (const Status status :
       {Status::kWrongResult, Status::kCompileError, Status::kOverLimits, Status::kCrash}) {
    if (reply["status"] == to_string(status)) outcome.status = status;
  }
  read_build_facts(reply, outcome);
  throw VariantFailure(std::move(outcome), member(reply, "is_machine_bound") == true);
}

}  // namespace

FileFolder::FileFolder() {
  static size_t count = 0;
  path_ = std::filesystem::absolute(fmt::format("python{}", ++count));
  std::filesystem::create_directory(path_);
}

FileFolder::~FileFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void FileFolder::add(const Problem& problem, const std::string& file) const {
  if (std::filesystem::exists(path_ / file)) return;
  const auto entry = problem.files.entries().find(file);
  if (entry == problem.files.entries().end())
    throw InputError(fmt::format("'{}' came without its recorded calls; tune it from Python", problem.name));
  std::filesystem::create_directories((path_ / file).parent_path());
  command::write_scratch_file(path_ / file, *entry->second.contents);
}

std::vector<std::string> adapter_command(const TensorProgram& program, std::vector<std::string> role) {
  role.insert(role.begin(), {program.python, "-B", "./" + program.adapter_file});
  return role;
}

Json Adapter::ask(const Json& request, Phase::Kind phase, PhaseReporter& phases, size_t launches) {
  const TimeLimits& limits = phases.limits();
  double limit_s = preparation_limit_s(limits);
  if (phase == Phase::COMPILING) limit_s = limits.compile_s;
  if (phase == Phase::LAUNCHING) limit_s = limits.launch_s * static_cast<double>(launches);

  is_sound_ = false;
  phases.enter(phase, launches);
  process_.send(dump(request) + "\n", /*is_last=*/false);
  const command::Process::Event event = process_.await(limit_s, /*wants_line=*/true);
  phases.enter(Phase::PREPARING);
  command::throw_if_failed(process_, event, python_, phase, limits);
  if (event == command::Process::Event::kEnd)
    throw VariantFailure(Status::kCrash,
                         python_ + " ended without a reply" + command::last_words_of(process_));

  Json reply = reply_in(process_.output());
  is_sound_ = member(reply, "status") != to_string(Status::kCrash);
  throw_if_reported(reply);
  return reply;
}

void read_build_facts(const Json& reply, Outcome& outcome) {
  if (const Json& time = member(reply, "compile_ms"); time.is_number()) outcome.compile_ms = time;
  for (const char* name : {"shared_bytes", "registers", "spill_bytes"}) {
    if (const Json& amount = member(reply, name); amount.is_number_integer())
      outcome.resources[name] = amount;
  }
}

}  // namespace tunefarm::tensors
