#include "app/doctor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/client.h"
#include "app/device_settings.h"
#include "app/measuring_task.h"
#include "app/store_access.h"
#include "common/backend_traits.h"
#include "common/scratch.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "coordinator/keyring.h"
#include "db/files/append_only.h"
#include "db/server_program.h"
#include "kernels/builtin.h"
#include "search/problem_space.h"
#include "worker/supervisor/device_lock.h"
#include "worker/supervisor/discovery.h"
#include "worker/supervisor/executor.h"

namespace tunefarm::app {
namespace {

using State = Diagnosis::State;

// Runs one check. `examine` returns its finding, or throws if the check fails.
Diagnosis diagnose(const std::string& subject, const std::optional<std::string>& advice,
                   const std::function<std::string()>& examine) {
  try {
    return {subject, State::kOk, examine()};
  } catch (const std::exception& error) {
    return {subject, State::kFailed, error.what(), advice};
  }
}

// Builds and runs a small kernel, or throws. A driver may list a device and yet be unable to build for it.
void run_small_kernel(const ChosenDevice& device, Executor& executor) {
  constexpr double kLimitSeconds = 60;
  const Problem problem =
      load_problem(find_problem(name_on(device.descriptor.backend, "axpy")), {.sizes = {{{"n", 256}}}});
  const Space space = space_of(problem, problem.sizes[0], &device.descriptor);
  const wire::Task task = measuring_task(problem, space.config_at(opening_of(problem, space).baseline),
                                         {kLimitSeconds, kLimitSeconds});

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

// Runs the small kernel as a lab's worker would. Returns nothing if that works.
std::optional<Diagnosis> trouble_in_sandbox(const FoundDevice& found, Sandbox sandbox,
                                            const std::filesystem::path& data_dir) {
  ChosenDevice device = chosen(found);
  sandbox.reports_denials = true;
  device.spec.sandbox = std::move(sandbox);
  Executor executor(device.spec, data_dir);
  try {
    run_small_kernel(device, executor);
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    const std::vector<std::string>& denied = executor.denied_paths();
    return Diagnosis{
        found.id, State::kWarning,
        fmt::format("it works, but not in the sandbox of a lab's worker: {}{}{}", error.what(),
                    denied.empty() ? "" : ". It was denied ", fmt::join(denied, ", ")),
        "give `worker` what the driver needs, with --allow-read, --allow-write or --allow-variable; "
        "`doctor` takes those flags too"};
  }
}

// A device that works in the sandbox works outside it too, so it is tried there first.
Diagnosis examine_device(const FoundDevice& found, const std::optional<std::string>& advice,
                         const std::optional<Sandbox>& sandbox, const std::filesystem::path& data_dir) {
  std::optional<Diagnosis> trouble;
  const Diagnosis diagnosis = diagnose(found.id, advice, [&] {
    if (sandbox) trouble = trouble_in_sandbox(found, *sandbox, data_dir);
    if (!sandbox || trouble) {
      Executor executor(spec_of(found), data_dir);
      run_small_kernel(chosen(found), executor);
    }
    return found.descriptor.label() + " builds and runs a kernel";
  });
  return trouble && diagnosis.state == State::kOk ? *trouble : diagnosis;
}

// Returns the sandbox that a lab's worker would have here, if it can have one.
std::optional<Sandbox> examine_sandbox(const SandboxOptions& options, const StoreOptions& store,
                                       std::vector<Diagnosis>& all) {
  if (options.is_off) return std::nullopt;
  if (const std::optional<std::string> lack = why_no_sandbox()) {
    all.push_back({"sandbox", State::kWarning, *lack,
                   "`tune` needs none, but a lab's `worker` starts only with --no-sandbox"});
    return std::nullopt;
  }
  all.push_back({"sandbox", State::kOk,
                 fmt::format("Landlock {} and seccomp confine a lab's runners", landlock_version())});
  return options.sandbox_beside(store);
}

void examine_devices(const std::filesystem::path& data_dir, bool can_run,
                     const std::optional<Sandbox>& sandbox, std::vector<Diagnosis>& all) {
  size_t devices = 0;
  for (const BackendTraits& traits : backend_traits()) {
    const std::string& backend = traits.name;
    const std::optional<std::string>& advice = traits.setup_advice;
    const Inventory inventory = take_inventory(backend);
    if (inventory.trouble)
      all.push_back({backend, inventory.devices.empty() ? State::kAbsent : State::kWarning,
                     *inventory.trouble, advice});
    for (const FoundDevice& found : inventory.devices) {
      ++devices;
      if (const std::optional<std::string> danger = danger_under_mps(spec_of(found))) {
        all.push_back({found.id, State::kWarning, *danger,
                       "a sandboxed runner cannot reach MPS, so where that holds the card, a lab's `worker` "
                       "needs --no-sandbox too"});
      } else if (found.runs_only_programs()) {
        all.push_back({found.id, State::kOk, found.descriptor.label() + " is listed, for programs only"});
      } else if (can_run) {
        all.push_back(examine_device(found, advice, sandbox, data_dir));
      } else {
        all.push_back({found.id, State::kOk, found.descriptor.label() + " is listed"});
      }
    }
  }
  if (devices == 0)
    all.push_back({"devices", State::kWarning,
                   "none, so only recordings, simulations and commands are tuned here", "see above"});
}

// Returns the number of stored problems. Throws if the stored source of one is damaged.
size_t count_sound_problems(StoreReader& store) {
  const std::vector<std::string> names = store.problem_names();
  for (const std::string& name : names) store.find_problem(store.current_source(name).value().problem_hash());
  return names.size();
}

void examine_outside_server(const StoreOptions& options, const Reporter& reporter,
                            std::vector<Diagnosis>& all) {
  std::vector<std::string> warnings;
  all.push_back(diagnose(
      "Redis",
      "check the URL, the password and the firewall: `redis-cli -u URL ping` should answer. Its "
      "user must be allowed to run scripts",
      [&] {
        const StoreAccess access(options, reporter);
        RedisStore store(access.address());
        store.check_scripting();
        warnings = store.durability_warnings();
        return fmt::format("{} has {} problem(s)", access.address().label, count_sound_problems(store));
      }));
  for (const std::string& warning : warnings)
    all.push_back({"Redis", State::kWarning, warning,
                   "set appendonly yes, appendfsync always and maxmemory-policy noeviction"});
}

// Checks the private store, whose errors carry their own advice. A running server answers from memory, so the
// files are inspected too.
void examine_private_store(const StoreOptions& options, const Reporter& reporter,
                           std::vector<Diagnosis>& all) {
  const std::filesystem::path folder = server_folder_in(options.data_folder());
  const Diagnosis server = diagnose("Redis",
                                    "install redis-server 7 or later, or Valkey, which tunefarm starts by "
                                    "itself; or name a server with --redis",
                                    [] { return ServerProgram::find().name; });
  if (server.state != State::kOk) return all.push_back(server);

  std::vector<std::string> warnings;
  all.push_back(diagnose("Redis", std::nullopt, [&] {
    const auto files = store_files::Inspection::of(folder);
    files.require_sound();
    warnings = files.warnings();
    const StoreAccess access(options, reporter, StoreAccess::Use::kRead);
    RedisStore store(access.address());
    return fmt::format("the private store has {} problem(s), and is served by {}",
                       count_sound_problems(store), server.finding);
  }));

  for (const std::string& warning : warnings)
    all.push_back({"Redis", State::kWarning, warning,
                   "look at `tunefarm profiles`, and then run `tunefarm repair` or `tunefarm restore`"});
  for (const std::filesystem::path& kept : store_files::kept_evidence(folder))
    all.push_back({"Redis", State::kWarning, "damaged files were set aside in " + kept.string(),
                   "find out what damaged them, and then delete that folder"});
  std::error_code denied;
  if (std::filesystem::exists(folder / store_files::kFileOfRedis6, denied) &&
      std::filesystem::exists(folder / store_files::kManifest, denied)) {
    all.push_back(
        {"Redis", State::kWarning,
         (folder / store_files::kFileOfRedis6).string() + " is a second store, which Redis 6 has begun",
         "move it to the folder redis of a new data folder; `export` there and `import` here merge the two"});
  }
}

void examine_store(const StoreOptions& options, const Reporter& reporter, std::vector<Diagnosis>& all) try {
  if (options.is_private()) return examine_private_store(options, reporter, all);
  examine_outside_server(options, reporter, all);
} catch (const std::system_error& error) {
  all.push_back(
      {"Redis", State::kFailed, error.what(), "the data folder and all in it must be yours; see `chown -R`"});
}

Diagnosis examine_data_folder(const std::filesystem::path& data_dir) {
  constexpr uintmax_t kMinRoomBytes = 1 << 20;
  std::error_code unknown;
  if (std::filesystem::space(data_dir, unknown).available < kMinRoomBytes) {
    return {
        "data folder", State::kFailed,
        "the disk of " + data_dir.string() + " is full, but reading needs no room",
        "`tunefarm prune --older-than TIME` makes room, and its folders binaries and cubins may be deleted"};
  }
  return diagnose("data folder",
                  "reading needs no write. To tune, make it writable, or name another with --data-dir", [&] {
                    static_cast<void>(ScratchFolder(data_dir));
                    return std::filesystem::absolute(data_dir).string();
                  });
}

bool has_had_coordinator(const StoreOptions& options) {
  try {
    return Keyring(options.data_folder()).left_invitation(wire::Member::SUBMITTER).has_value();
  } catch (const std::runtime_error&) {
    return false;
  }
}

// Asks the coordinator for its status. Not reaching one is a failure only if --invitation was given.
Diagnosis examine_coordinator(const StoreOptions& options, const Reporter& reporter) {
  constexpr double kPatienceSeconds = 2.5;
  const bool is_named = options.invitation || options.redis_url;
  if (!is_named && !has_had_coordinator(options))
    return {"coordinator", State::kAbsent, "none, and `tune` needs none",
            "for a lab, run `tunefarm coordinator`, or give --invitation"};

  Diagnosis diagnosis =
      diagnose("coordinator",
               "start `tunefarm coordinator`; for other machines it needs --listen tcp://0.0.0.0:7411, and "
               "that port open",
               [&]() -> std::string {
                 Client client(find_coordinator(options, wire::Member::SUBMITTER, reporter), reporter);
                 wire::ToCoordinator request;
                 request.mutable_status();
                 const wire::FromCoordinator reply = client.exchange(request, kPatienceSeconds);
                 if (!reply.refusal().ends_with("does not allow this")) throw_if_refusal(reply);
                 return client.address() +
                        (reply.has_status() ? fmt::format(" has {} worker(s)", reply.status().workers_size())
                                            : " accepts this worker's key");
               });

  const bool is_of_invitation =
      options.invitation && (diagnosis.finding.find(*options.invitation) != std::string::npos ||
                             has_words(diagnosis.finding, "key"));
  if (diagnosis.state == State::kFailed && is_of_invitation)
    diagnosis.advice = "ask the lab's owner for a new file from `tunefarm invite`";
  if (diagnosis.state == State::kFailed && !options.invitation) diagnosis.state = State::kAbsent;
  return diagnosis;
}

Diagnosis examine_locks() {
  return diagnose("locks", "name a folder that all users of this machine can write in TUNEFARM_LOCK_DIR", [] {
    static_cast<void>(DeviceLock().acquire(DeviceLock::Use::kCompile));
    return "they can be taken";
  });
}

}  // namespace

bool Checkup::is_well() const {
  return std::ranges::count(diagnoses, State::kFailed, &Diagnosis::state) == 0;
}

Checkup examine_installation(const StoreOptions& options, const SandboxOptions& sandbox,
                             const Reporter& reporter) {
  const std::filesystem::path data_dir = options.data_folder();
  Checkup checkup{{examine_data_folder(data_dir), examine_locks()}};
  // Running a kernel needs both the data folder and the locks.
  const bool can_run = checkup.is_well();
  examine_devices(data_dir, can_run, examine_sandbox(sandbox, options, checkup.diagnoses), checkup.diagnoses);
  if (!options.invitation) examine_store(options, reporter, checkup.diagnoses);
  checkup.diagnoses.push_back(examine_coordinator(options, reporter));
  return checkup;
}

}  // namespace tunefarm::app
