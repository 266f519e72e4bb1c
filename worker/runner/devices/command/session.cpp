#include "worker/runner/devices/command/session.h"

#include <fmt/format.h>
#include <unistd.h>

#include "backends/accelerator.h"
#include "common/hash.h"
#include "problem/inputs.h"
#include "worker/runner/supervisor_link.h"

namespace tunefarm::command {

// Returns the plan's build folder from an LRU cache, and builds it if needed. Variants with the same build
// command share a folder and a server.
BuildFolder& CommandSession::build_folder_for(const Plan& plan, PhaseReporter& phases) {
  constexpr size_t kMaxBuildFolders = 34;  // a qualifying round, and its canary
  if (const auto found = std::ranges::find(build_folders_, plan.build, &BuildFolder::build);
      found != build_folders_.end()) {
    build_folders_.splice(build_folders_.begin(), build_folders_, found);
  } else {
    const DeviceHold hold(DeviceUse::kCompile, phases);
    build_folders_.emplace_front(*problem_, plan.build, phases);
  }
  if (build_folders_.size() > kMaxBuildFolders) build_folders_.pop_back();
  return build_folders_.front();
}

// On an exclusive card, ends every server but that of the command which is about to run.
void CommandSession::make_room_for(const BuildFolder& folder, const std::vector<std::string>& command) {
  if (!has_room_for_one_server_) return;
  for (BuildFolder& each : build_folders_)
    each.keep_servers(&each == &folder && each.bring_server_to_front(command) ? 1 : 0);
}

// Ends the servers that have waited longest. A build keeps one for each tuned size, since their trials take
// turns, and one for another size. All builds together keep enough for a race.
void CommandSession::trim_servers() {
  constexpr size_t kServersOfARace = 6;
  constexpr size_t kMaxServers = 16;
  const size_t of_a_build = std::min(problem_->sizes.size() + 1, kMaxServers);
  size_t room = std::max(of_a_build, kServersOfARace);
  for (BuildFolder& folder : build_folders_) room -= folder.keep_servers(std::min(room, of_a_build));
}

// Runs the reference, and returns its outputs. Its build serves all cases, but nothing that a run leaves
// does. Its time limits are enforced here, so the supervisor is told only that the runner waits. Throws
// InputError if it fails.
std::string CommandSession::run_reference(const Plan& plan, const Data& data, const Variant& baseline,
                                          PhaseReporter& phases) {
  const UserProgram& program = problem_->commands()->reference.value();
  const double limit_s = phases.reference_limit_s();
  PhaseReporter patient({limit_s, limit_s}, [&](const Phase&) { phases.enter(Phase::WAITING); });
  try {
    if (!reference_ || reference_->build() != plan.build) reference_.emplace(*problem_, plan.build, patient);
    make_room_for(*reference_, plan.run);
    data.lay_out(reference_->folder());
    const std::string request = request_for(plan, baseline.sizes, baseline.config);
    const Reply reply = reference_->run({plan.run, program.serves, request, false}, patient);
    std::string outputs = data.outputs_of_reference(reference_->folder(), reply);
    reference_->forget_runs();
    return outputs;
  } catch (const VariantFailure& error) {
    reference_.reset();
    throw InputError(
        program.run.at(0).place(),
        fmt::format("the reference fails{}: {}",
                    baseline.sizes.empty() ? "" : " at " + to_string(baseline.sizes), error.what()));
  }
}

// Drops the data that has waited longest, while there is too much of it. The latest few stay whatever their
// size.
void CommandSession::trim_data() {
  constexpr size_t kMinKept = 4;
  constexpr size_t kMaxKept = 128;
  constexpr size_t kShareOfMemory = 8;
  const auto max_bytes =
      static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) / kShareOfMemory;
  size_t bytes = 0;
  for (const auto& entry : data_) bytes += entry.second.bytes();
  while (data_.size() > kMaxKept || (data_.size() > kMinKept && bytes > max_bytes)) {
    bytes -= data_.back().second.bytes();
    data_.pop_back();
  }
}

// Returns the data for the variant's sizes and inputs from an LRU cache, and runs the reference if needed.
Data& CommandSession::data_for(const Variant& variant, const Config& baseline, PhaseReporter& phases) {
  const Inputs inputs = variant.inputs == Inputs::kFresh ? Inputs::kUsual : variant.inputs;
  const std::pair key(variant.sizes, inputs);
  const auto found = std::ranges::find(data_, key, &decltype(data_)::value_type::first);
  if (found != data_.end()) {
    data_.splice(data_.begin(), data_, found);
    return data_.front().second;
  }

  trim_data();
  const DeviceHold hold(DeviceUse::kRun, phases);
  const Plan plan = with_inputs(plan_reference(*problem_, variant.sizes, baseline, device_), *problem_,
                                variant.sizes, inputs);
  Data data(*problem_, plan);
  if (problem_->verified && problem_->commands()->reference) {
    size_t bytes = 0;
    for (const BoundArgument& argument : plan.arguments) bytes += argument.bytes();
    const std::string name = hash_of(
        fmt::format("{} {} {} {}", problem_->hash, to_string(variant.sizes), to_string(inputs), plan.macros));
    phases.enter(Phase::WAITING);
    with_reference_outputs(
        name, bytes,
        [&] {
          return run_reference(plan, data, {baseline, variant.sizes}, phases);
        },
        [&](std::string_view outputs) { data.expect_of_reference(outputs); });
  }
  return data_.emplace_front(key, std::move(data)).second;
}

void CommandSession::build(const Variant& variant, PhaseReporter& phases) {
  build_folder_for(plan_variant(*problem_, variant.sizes, variant.config, device_), phases);
}

Reply CommandSession::run(const Variant& variant, const Config& baseline, PhaseReporter& phases) {
  const Commands& commands = *problem_->commands();
  const Plan plan = plan_variant(*problem_, variant.sizes, variant.config, device_);
  Data& data = data_for(variant, baseline, phases);
  BuildFolder& build_folder = build_folder_for(plan, phases);
  try {
    // A wall clock counts the host's work too, which other workers' builds would slow.
    const bool needs_quiet_host = commands.uses_wall_clock && !commands.variant.build.empty();
    const DeviceHold hold(needs_quiet_host ? DeviceUse::kTimeWithHost : DeviceUse::kTime, phases);
    const bool is_fresh = variant.inputs == Inputs::kFresh;
    const auto lay_out = [&] {
      return is_fresh ? data.lay_out_fresh(build_folder.folder()) : data.lay_out(build_folder.folder());
    };
    make_room_for(build_folder, plan.run);
    lay_out();
    Reply reply = build_folder.run(
        {plan.run, commands.variant.serves, request_for(plan, variant.sizes, variant.config),
         !commands.uses_wall_clock, lay_out, std::ranges::count(problem_->sizes, variant.sizes) > 0},
        phases);
    if (!is_fresh) data.verify(build_folder.folder(), reply);
    data.clear_away(build_folder.folder(), reply);
    build_folder.end_server_if_busy();
    trim_servers();
    return reply;
  } catch (const VariantFailure&) {
    build_folders_.pop_front();  // who knows what it has left there
    throw;
  }
}

}  // namespace tunefarm::command
