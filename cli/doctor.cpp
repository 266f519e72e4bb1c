#include <fmt/core.h>

#include "cli/first_steps.h"
#include "common/scratch.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "coordinator/client.h"
#include "coordinator/keyring.h"
#include "db/files/append_only.h"
#include "db/server_program.h"
#include "kernels/builtin.h"
#include "search/problem_space.h"
#include "views/json.h"
#include "worker/supervisor/device_lock.h"
#include "worker/supervisor/discovery.h"
#include "worker/supervisor/executor.h"

namespace tunefarm::cli {
namespace {

struct Diagnosis {
  std::string subject;
  std::string state;  // "ok", "absent", "warning" or "failed"
  std::string finding;
  std::string advice;
};

// Runs one check. `examine` returns its finding, or throws if the check fails.
Diagnosis diagnose(const std::string& subject, const std::string& advice,
                   const std::function<std::string()>& examine) {
  try {
    return {subject, "ok", examine(), ""};
  } catch (const std::exception& error) {
    return {subject, "failed", error.what(), advice};
  }
}

// Builds and runs a small kernel, or throws. A driver may list a device and yet be unable to build for it.
void run_small_kernel(const ChosenDevice& device, const std::filesystem::path& data_dir) {
  constexpr double kLimitSeconds = 60;
  const Problem problem =
      load_problem(find_problem(name_on(device.descriptor.backend, "axpy")), {.sizes = {{{"n", 256}}}});
  const Space space = space_of(problem, problem.sizes[0], &device.descriptor);
  wire::Task task;
  task.set_kind(wire::Task::MEASURE);
  task.set_problem_hash(problem.hash);
  *task.add_sizes() = to_wire(problem.sizes[0]);
  *task.add_configs() = *task.mutable_baseline() =
      to_wire(space.config_at(opening_of(problem, space).baseline));
  task.set_compile_limit_s(kLimitSeconds);
  task.set_launch_limit_s(kLimitSeconds);

  Executor executor(device.spec, data_dir);
  executor.start(task, std::make_shared<const wire::Problem>(to_wire(problem)));
  std::optional<wire::Answer> answer;
  for (const double deadline = steady_seconds() + 3 * kLimitSeconds; !(answer = executor.poll());) {
    if (steady_seconds() > deadline)
      throw std::runtime_error("another tunefarm process does not let go of it");
    executor.wait();
  }

  if (!answer->problem_fault().empty()) throw std::runtime_error(answer->problem_fault());
  const Outcome outcome = from_wire(answer->outcomes(0));
  if (!outcome.ok())
    throw std::runtime_error(
        fmt::format("a small kernel gives {}: {}", to_string(outcome.status), outcome.evidence));
}

void examine_devices(const std::filesystem::path& data_dir, bool can_run, std::vector<Diagnosis>& all) {
  size_t devices = 0;
  for (const BackendTraits& traits : backend_traits()) {
    const std::string& backend = traits.name;
    const std::string& advice = traits.setup_advice;
    const Inventory inventory = take_inventory(backend);
    if (!inventory.trouble.empty())
      all.push_back({backend, inventory.devices.empty() ? "absent" : "warning", inventory.trouble, advice});
    for (const FoundDevice& found : inventory.devices) {
      ++devices;
      all.push_back(diagnose(found.id, advice, [&] {
        if (can_run) run_small_kernel(chosen(found), data_dir);
        return found.descriptor.label() + (can_run ? " builds and runs a kernel" : " is listed");
      }));
    }
  }
  if (devices == 0)
    all.push_back({"devices", "warning", "none, so only recordings, simulations and commands are tuned here",
                   "see above"});
}

// Returns the number of stored problems. Throws if the stored source of one is damaged.
size_t count_sound_problems(StoreReader& store) {
  const std::vector<std::string> names = store.problem_names();
  for (const std::string& name : names) store.find_problem(store.current_source(name).value().problem_hash());
  return names.size();
}

void examine_outside_server(const StoreFlags& flags, std::vector<Diagnosis>& all) {
  std::vector<std::string> warnings;
  all.push_back(diagnose(
      "Redis",
      "check the URL, the password and the firewall: `redis-cli -u URL ping` should answer. Its "
      "user must be allowed to run scripts",
      [&] {
        const StoreAccess access(flags);
        RedisStore store(access.address());
        store.check_scripting();
        warnings = store.durability_warnings();
        return fmt::format("{} has {} problem(s)", access.address().label, count_sound_problems(store));
      }));
  for (const std::string& warning : warnings)
    all.push_back({"Redis", "warning", warning,
                   "set appendonly yes, appendfsync always and maxmemory-policy noeviction"});
}

// Checks the private store, whose errors carry their own advice. A running server answers from memory, so the
// files are inspected too.
void examine_private_store(const StoreFlags& flags, std::vector<Diagnosis>& all) {
  const std::filesystem::path folder = server_folder_in(flags.data_folder());
  const Diagnosis server = diagnose("Redis",
                                    "install redis-server 7 or later, or Valkey, which tunefarm starts by "
                                    "itself; or name a server with --redis",
                                    [] { return ServerProgram::find().name; });
  if (server.state != "ok") return all.push_back(server);

  std::vector<std::string> warnings;
  all.push_back(diagnose("Redis", "", [&] {
    const auto files = store_files::Inspection::of(folder);
    files.require_sound();
    warnings = files.warnings();
    const StoreAccess access(flags, StoreAccess::Use::kRead);
    RedisStore store(access.address());
    return fmt::format("the private store has {} problem(s), and is served by {}",
                       count_sound_problems(store), server.finding);
  }));

  for (const std::string& warning : warnings)
    all.push_back({"Redis", "warning", warning,
                   "look at `tunefarm profiles`, and then run `tunefarm repair` or `tunefarm restore`"});
  for (const std::filesystem::path& kept : store_files::kept_evidence(folder))
    all.push_back({"Redis", "warning", "damaged files were set aside in " + kept.string(),
                   "find out what damaged them, and then delete that folder"});
  std::error_code denied;
  if (std::filesystem::exists(folder / store_files::kFileOfRedis6, denied) &&
      std::filesystem::exists(folder / store_files::kManifest, denied)) {
    all.push_back(
        {"Redis", "warning",
         (folder / store_files::kFileOfRedis6).string() + " is a second store, which Redis 6 has begun",
         "move it to the folder redis of a new data folder; `export` there and `import` here merge the two"});
  }
}

void examine_store(const StoreFlags& flags, std::vector<Diagnosis>& all) try {
  if (flags.is_private()) return examine_private_store(flags, all);
  examine_outside_server(flags, all);
} catch (const std::system_error& error) {
  all.push_back(
      {"Redis", "failed", error.what(), "the data folder and all in it must be yours; see `chown -R`"});
}

Diagnosis examine_data_folder(const std::filesystem::path& data_dir) {
  constexpr uintmax_t kMinRoomBytes = 1 << 20;
  std::error_code unknown;
  if (std::filesystem::space(data_dir, unknown).available < kMinRoomBytes) {
    return {
        "data folder", "failed", "the disk of " + data_dir.string() + " is full, but reading needs no room",
        "`tunefarm prune --older-than TIME` makes room, and its folders binaries and cubins may be deleted"};
  }
  return diagnose("data folder",
                  "reading needs no write. To tune, make it writable, or name another with --data-dir", [&] {
                    static_cast<void>(ScratchFolder(data_dir));
                    return std::filesystem::absolute(data_dir).string();
                  });
}

bool has_had_coordinator(const StoreFlags& flags) {
  try {
    return Keyring(flags.data_folder()).left_invitation(wire::Member::SUBMITTER).has_value();
  } catch (const std::runtime_error&) {
    return false;
  }
}

// Asks the coordinator for its status. Not reaching one is a failure only if --invitation was given.
Diagnosis examine_coordinator(const StoreFlags& flags) {
  constexpr double kPatienceSeconds = 2.5;
  const bool is_named = !(flags.invitation + flags.redis_url).empty();
  if (!is_named && !has_had_coordinator(flags))
    return {"coordinator", "absent", "none, and `tune` needs none",
            "for a lab, run `tunefarm coordinator`, or give --invitation"};

  Diagnosis diagnosis =
      diagnose("coordinator",
               "start `tunefarm coordinator`; for other machines it needs --listen tcp://0.0.0.0:7411, and "
               "that port open",
               [&]() -> std::string {
                 Client client(find_coordinator(flags, wire::Member::SUBMITTER));
                 wire::ToCoordinator request;
                 request.mutable_status();
                 const wire::FromCoordinator reply = client.exchange(request, kPatienceSeconds);
                 if (!reply.refusal().ends_with("does not allow this")) throw_if_refusal(reply);
                 return client.address() +
                        (reply.has_status() ? fmt::format(" has {} worker(s)", reply.status().workers_size())
                                            : " accepts this worker's key");
               });

  const bool is_of_invitation =
      !flags.invitation.empty() &&
      (diagnosis.finding.find(flags.invitation) != std::string::npos || has_words(diagnosis.finding, "key"));
  if (diagnosis.state == "failed" && is_of_invitation)
    diagnosis.advice = "ask the lab's owner for a new file from `tunefarm invite`";
  if (diagnosis.state == "failed" && flags.invitation.empty()) diagnosis.state = "absent";
  return diagnosis;
}

}  // namespace

int run_doctor(const DoctorFlags& flags) {
  const std::filesystem::path data_dir = flags.store.data_folder();
  std::vector<Diagnosis> all{
      examine_data_folder(data_dir),
      diagnose("locks", "name a folder that all users of this machine can write in TUNEFARM_LOCK_DIR", [] {
        static_cast<void>(DeviceLock().acquire(DeviceLock::Use::kCompile));
        return "they can be taken";
      })};
  const bool has_folder = all[0].state == "ok";
  examine_devices(data_dir, has_folder && all[1].state == "ok", all);
  if (flags.store.invitation.empty()) examine_store(flags.store, all);
  all.push_back(examine_coordinator(flags.store));

  Json checks = Json::array();
  for (const auto& [subject, state, finding, advice] : all) {
    checks.push_back({{"check", subject}, {"state", state}, {"finding", finding}, {"advice", advice}});
    if (flags.json) continue;
    fmt::print("{:8} {:12} {}\n", state, subject, printable(std::string(trimmed(finding))));
    if (!advice.empty()) fmt::print("{:21} -> {}\n", "", advice);
  }
  const bool is_well = std::ranges::count(all, "failed", &Diagnosis::state) == 0;
  if (flags.json) print_json({{"ok", is_well}, {"checks", std::move(checks)}});
  return is_well ? 0 : 1;
}

}  // namespace tunefarm::cli
