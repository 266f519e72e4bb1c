#include "worker/sandbox/allowance.h"

#include <fnmatch.h>
#include <unistd.h>

#include <cstring>

#include "backends/driver_needs.h"
#include "backends/gpu_access.h"
#include "common/backend_traits.h"
#include "common/hardware/rules.h"
#include "common/system.h"
#include "worker/sandbox/paths.h"
#include "worker/sandbox/readable_paths.h"

namespace tunefarm {
namespace {

using Path = std::filesystem::path;

bool is_for_programs(const DeviceSpec& spec) { return spec.id.backend == kCommandBackend; }

// A sanitizer runs another runner under its tool.
bool starts_programs(const DeviceSpec& spec) {
  return is_for_programs(spec) || spec.role == RunnerRole::kSanitizer;
}

// Neither a compiler without a device nor a sanitizer that simulates one needs the card.
bool may_use_gpu(const DeviceSpec& spec) {
  const bool is_simulator =
      spec.role == RunnerRole::kSanitizer && backend_has(spec.id.backend, Capability::kSimulation);
  return spec.sandbox->card && spec.role != RunnerRole::kCompiler && !is_simulator;
}

bool matches_any(const std::vector<std::string>& patterns, const std::string& name) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; });
}

std::vector<std::string> withheld_variables_of(const DeviceSpec& spec) {
  std::vector<std::string> needed = driver_variables();
  needed.insert(needed.end(), {"PATH", "LD_LIBRARY_PATH", "LANG", "LC_*", "TZ", "USER", "LOGNAME", "OMP_*",
                               "OPENBLAS_*", "MKL_*", "TUNEFARM_EXECUTABLE"});
  if (is_for_programs(spec)) {
    needed.insert(needed.end(), {"PYTHON*", "PYENV_*", "VIRTUAL_ENV", "TRITON_*", "PYTORCH_*", "TORCH_*",
                                 "CC", "CXX", "CPATH", "LIBRARY_PATH", "PKG_CONFIG_PATH"});
  }
  // A vendor's prefix is also on the keys of its services, and on the paths of caches that are out of reach.
  const std::vector<std::string> unwanted{"*KEY*",   "*TOKEN*",    "*SECRET*",   "*PASS*",
                                          "*REDIS*", "*CACHE_DIR", "*CACHE_PATH"};

  std::vector<std::string> withheld;
  for (char** setting = environ; *setting != nullptr; ++setting) {
    std::string name(*setting, std::strcspn(*setting, "="));
    const bool is_needed = matches_any(needed, name) && !matches_any(unwanted, name);
    if (!is_needed && !matches_any(spec.sandbox->variables, name)) withheld.push_back(std::move(name));
  }
  return withheld;
}

void add_system(ReadablePaths& readable) {
  for (const char* path : {"/usr", "/lib", "/lib32", "/lib64", "/bin", "/sbin", "/opt", "/nix/store", "/sys",
                           "/dev/urandom", "/dev/random"})
    readable.add_needed(path);
  readable.add_public_entries_of("/etc");
  for (const Path& path : driver_files()) readable.add_needed(path);
}

// Adds this program and its plugin, as they lie in a build tree, when installed, and in the portable archive.
void add_own_files(ReadablePaths& readable) {
  const Path program = real_path_of(own_executable());
  readable.add_needed(program);
  for (const char* beside :
       {"libtunefarm-sim.so", "../lib/tunefarm", "../lib/c++", "../lib/glibc", "../libexec"})
    readable.add_needed(program.parent_path() / beside);
}

// Adds the programs on the PATH, and each Python among them with its packages.
void add_interpreters(ReadablePaths& readable) {
  std::error_code unreadable;
  for (const Path& folder : paths_in_variable("PATH")) {
    // A version manager such as pyenv has only scripts on the PATH, and its installations beside them.
    readable.add_needed(folder.filename() == "shims" ? folder.parent_path() : folder);
    if (!exists(folder / "python3", unreadable)) continue;
    // A virtual environment's interpreter is a link into the installation that has the standard library.
    for (const Path& programs : {folder, real_path_of(folder / "python3").parent_path()}) {
      const bool is_whole_environment = exists(programs / "../conda-meta", unreadable);
      if (is_whole_environment) readable.add_needed(programs / "..");
      for (const char* part : {".", "../lib", "../lib64", "../include", "../pyvenv.cfg"})
        readable.add_needed(programs / part);
    }
  }
  for (const char* variable : {"PYTHONPATH", "CPATH", "LIBRARY_PATH", "PKG_CONFIG_PATH"}) {
    for (const Path& path : paths_in_variable(variable)) readable.add_needed(path);
  }
}

// Has Python find the packages of `pip install --user`, though its home is the scratch folder.
void add_users_packages(ReadablePaths& readable, std::vector<std::string>& settings) {
  std::vector<Path> bases = paths_in_variable("PYTHONUSERBASE");
  for (const Path& home : paths_in_variable("HOME")) bases.push_back(home / ".local");
  if (bases.empty()) return;
  readable.add_needed(bases[0] / "lib");
  settings.push_back("PYTHONUSERBASE=" + bases[0].string());
}

// A rule can name only a process that exists, so a runner that starts programs gets all of /proc. Landlock
// still hides other processes' memory, environment and files. NVIDIA's driver must write its threads' names
// there.
void add_processes(const DeviceSpec& spec, Confinement& confinement) {
  if (starts_programs(spec))
    return may_use_gpu(spec) ? confinement.add_changeable("/proc") : confinement.add_readable("/proc");
  confinement.add_changeable("/proc/self");
  for (const char* name : {"cpuinfo", "meminfo", "stat", "devices", "modules", "filesystems", "sys"})
    confinement.add_readable(Path("/proc") / name);
}

// Adds the device files of the runner's card. A user's program that is told its device by number needs those
// of all cards, since hiding any would change the numbers.
void add_gpu(const DeviceSpec& spec, Allowance& allowance) {
  const bool is_told_a_number = is_for_programs(spec) && DeviceId::parse(spec.id.name.value()).index;
  const GpuAccess access =
      is_told_a_number ? access_to_all_gpus() : access_to_card(spec.sandbox->card.value());
  for (const Path& path : access.device_files) allowance.confinement.add_changeable(path);
  if (access.setting) allowance.settings.push_back(*access.setting);
}

}  // namespace

Allowance allowance_of(const DeviceSpec& spec, const Path& scratch,
                       const std::optional<Path>& problem_folder) {
  const Sandbox& sandbox = spec.sandbox.value();
  Allowance allowance{.settings = {"HOME=" + scratch.string(), "TMPDIR=" + scratch.string()},
                      .withheld_variables = withheld_variables_of(spec)};
  Confinement& confinement = allowance.confinement;
  confinement.set_landlock_version(landlock_version());
  confinement.set_allows_network(sandbox.allows_network);
  confinement.set_runs_host_code(!keeps_kernels_off_the_host(spec.id.backend));
  confinement.set_starts_programs(starts_programs(spec));
  confinement.set_may_use_gpu(may_use_gpu(spec));
  confinement.set_reports_denials(sandbox.reports_denials);

  std::vector<Path> secrets = sandbox.secrets;
  secrets.insert(secrets.end(), {"/etc/tunefarm", "/etc/ssh", "/etc/ssl/private"});
  ReadablePaths readable(confinement, secrets);
  add_system(readable);
  add_own_files(readable);
  add_processes(spec, confinement);
  if (sandbox.allows_network) readable.add_needed("/etc/resolv.conf");  // It is often a link into /run.
  for (const Path& path : sandbox.readable) readable.add_granted(path);
  if (spec.id.backend == kSimBackend && spec.id.name.value_or("").starts_with('/'))
    readable.add_granted(*spec.id.name);
  if (const auto rules = DeviceRules::path_of_user(); rules && access(rules->c_str(), R_OK) == 0) {
    readable.add_granted(*rules);
    allowance.settings.push_back("TUNEFARM_DEVICE_RULES=" + real_path_of(*rules).string());
  }

  confinement.add_writable(scratch);
  for (const Path& path : sandbox.writable) confinement.add_writable(real_path_of(path));
  for (const char* path : {"/dev/null", "/dev/zero"}) confinement.add_changeable(path);
  if (may_use_gpu(spec)) add_gpu(spec, allowance);

  if (is_for_programs(spec)) {
    add_interpreters(readable);
    add_users_packages(readable, allowance.settings);
    // Semaphores lie there, and on some clusters so does the data folder.
    const auto is_in_shared_memory = [](const Path& secret) {
      return lies_in(secret, real_path_of("/dev/shm"));
    };
    if (std::ranges::none_of(secrets, is_in_shared_memory)) confinement.add_unlisted("/dev/shm");
    if (problem_folder) confinement.add_writable(*problem_folder);
    allowance.settings.push_back("TRITON_CACHE_DIR=" +
                                 (problem_folder.value_or(scratch) / "triton").string());
  }
  return allowance;
}

}  // namespace tunefarm
