// What tests/gpu runs. usage: gpu_checks TUNEFARM FOLDER_WITH_EXAMPLES [--rehearse]
// Every campaign runs in the sandbox, so what passes here passes on a lab's worker too.
// A rehearsal, for the stand-in driver, has tiny sizes, leaves out what that cannot run, and judges no time.
#include <fcntl.h>
#include <fmt/format.h>

#include <list>
#include <thread>

#include "backends/opencl/opencl.h"
#include "backends/registry.h"
#include "common/json_value.h"
#include "common/system.h"
#include "common/text.h"
#include "tests/bench/card_memory.h"
#include "tests/bench/gpu_peers.h"
#include "tests/support/device_data.h"

namespace tunefarm::bench {
namespace {

using Words = std::vector<std::string>;
using Path = std::filesystem::path;

constexpr const char* kNoOpenCl = "skipped: OpenCL does not list the card";

void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

class Checks {
 public:
  Checks(std::string tunefarm, Path top, bool is_rehearsal)
      : tunefarm_(std::move(tunefarm)), top_(std::move(top)), is_rehearsal_(is_rehearsal) {
    std::filesystem::create_directory(work_);
    setenv("XDG_DATA_HOME", work_.c_str(), 1);
    setenv("TUNEFARM_CACHE_DIR", (work_ / "cache").c_str(), 1);
    unsetenv("TUNEFARM_REDIS");
    setenv("TUNEFARM_SANDBOX", "1", 1);
  }

  int run() {
    const double began = steady_seconds();
    if (find_device()) {
      check("the traps", [&] { return traps("traps-cuda.toml", "cuda:0"); });
      check("the traps through OpenCL",
            [&] { return opencl_id_ ? traps("traps.toml", *opencl_id_) : kNoOpenCl; });
      check("large work-groups through OpenCL", [&] { return large_work_groups(); });
      check("every kind of argument", [&] { return statuses("arguments.toml", 2, 1); });
      check("tensor maps and clusters", [&] { return hopper(); });
      check("the cheats", [&] { return cheats(); });
      check("a product on Hopper", [&] { return hopper_gemm(); });
      check("large buffers", [&] { return large_buffers(); });
      check("large scratch", [&] { return large_scratch(); });
      check("slow compiles", [&] { return slow_compiles(); });
      for (const char* example : {"stencil", "convolution", "reduction", "tensor_cores"})
        check(example, [&] { return tune_example(example, {}); });
      check("a program that nvcc builds", [&] { return nvcc_example(); });
      check("only its own card", [&] { return own_card(); });
      check("a cold cache", [&] { return tune_example("stencil", {"--cache", "cold"}); });
      check("energy", [&] { return energy(); });
      check("a card under load", [&] { return under_load(); });
      check("a killed worker", [&] { return killed_worker(); });
      check("a lab's worker in its sandbox", [&] { return lab_campaigns(); });
      check("an idle worker holds no memory on the card", [&] { return idle_worker(); });
      stop_lab();
      check("the probe", [&] { return probe(); });
      for (const int side : is_rehearsal_ ? std::vector{36} : std::vector{256, 4096})
        check(fmt::format("gemm at {}", side), [&] { return gemm("gemm", side); });
      check("gemm of halves", [&] { return gemm("gemm-half", is_rehearsal_ ? 36 : 4096); });
      check("data on the card", [&] { return data_on_the_card(); });
      fmt::print("{} failed, in {:.0f} s\n", failures_, steady_seconds() - began);
    }
    if (failures_ == 0) {
      std::filesystem::remove_all(work_);
    } else {
      fmt::print("each command's output is in {}\n", work_.string());
    }
    return failures_ == 0 ? 0 : 1;
  }

 private:
  void check(const std::string& name, const std::function<std::string()>& action) {
    const double began = steady_seconds();
    std::string verdict = "ok";
    std::string finding;
    try {
      finding = action();
    } catch (const std::exception& error) {
      ++failures_;
      verdict = "FAILED";
      finding = error.what();
    }
    fmt::print("{:<7}{} ({:.0f} s): {}\n", verdict, name, steady_seconds() - began, finding);
    std::fflush(stdout);
  }

  [[nodiscard]] Path output(const char* kind) const { return work_ / fmt::format("{}.{}", commands_, kind); }
  [[nodiscard]] std::string log() const { return read_file(output("log"), 1 << 14); }

  // `meanwhile` is called again and again while it runs.
  std::string command(Words words, const std::function<void(const Child&)>& meanwhile = {}) {
    constexpr double kPatienceSeconds = 180;
    ++commands_;
    words.insert(words.begin(), "tunefarm");
    const File out(output("out"), O_WRONLY | O_CREAT);
    const File errors(output("log"), O_WRONLY | O_CREAT);
    Child child({tunefarm_, words, out.fd(), errors.fd()});
    const double give_up_at = steady_seconds() + kPatienceSeconds;
    while (!child.wait(0.02) && steady_seconds() < give_up_at) {
      if (meanwhile) meanwhile(child);
    }
    const int status = child.kill();
    require(status == 0,
            fmt::format("`{}` ended with {}:\n{}", fmt::join(words, " "), describe_exit(status), log()));
    return read_file(output("out"), 1 << 28);
  }

  Json tune(const std::string& problem, Words flags,
            const std::function<void(const Child&)>& meanwhile = {}) {
    return tune_on("cuda:0", problem, std::move(flags), meanwhile);
  }

  Json tune_on(const std::string& device, const std::string& problem, Words flags,
               const std::function<void(const Child&)>& meanwhile = {}) {
    flags.insert(flags.begin(), {"tune", problem, "--device", device, "--json"});
    return Json::parse(command(flags, meanwhile)).at("results").at(0);
  }

  bool find_device() {
    const Json found = Json::parse(command({"devices", "--json"}));
    for (const Json& device : found.at("devices")) {
      if (!opencl_id_ && device.at("backend") == "opencl" && device.at("vendor") == "nvidia")
        opencl_id_ = device.at("id");
    }
    for (const Json& device : found.at("devices")) {
      if (device.at("id") != "cuda:0" || device.at("backend") != "cuda") continue;
      device_ = device;
      fmt::print("{}{}; {}\n", is_rehearsal_ ? "A rehearsal, and no GPU result: " : "",
                 device.at("model").get<std::string>(), device.at("driver").get<std::string>());
      return true;
    }
    std::string reason = "the first GPU cannot be used";
    for (const Json& backend : found.at("unavailable")) {
      if (backend.at("backend") == "cuda") reason = backend.at("reason");
    }
    // A GPU that we cannot use is a failure.
    const auto says = [&](const char* words) { return reason.find(words) != std::string::npos; };
    const bool has_none = says("driver is not installed") || says("NO_DEVICE") || says("reports no device");
    require(has_none && (is_rehearsal_ || !std::filesystem::exists("/dev/nvidiactl")), "FAILED: " + reason);
    fmt::print("skipped: {}\n", reason);
    return false;
  }

  static size_t count(const Json& result, const char* status) {
    return static_cast<size_t>(std::ranges::count_if(
        result.at("trials"), [&](const Json& trial) { return trial.at("status") == status; }));
  }

  static void require_sound(const Json& result) {
    for (const Json& trial : result.at("trials"))
      require(trial.at("status") == "ok" || trial.at("status") == "over_limits", dump(trial));
  }

  std::string traps(const std::string& problem, const std::string& device) {
    const Words statuses{"ok",           "ok",           "wrong_result",  "wrong_result",
                         "wrong_result", "wrong_result", "wrong_result",  "wrong_result",
                         "crash",        "timeout",      "compile_error", "over_limits"};
    const Json result = tune_on(
        device, top_ / "tests/problems" / problem,
        {"--strategy", "exhaustive", "--timeout", "3s", "--size", is_rehearsal_ ? "n=4096" : "n=262144"});
    require(result.at("trials").size() == 2 * statuses.size(), "trials are missing");
    for (const Json& trial : result.at("trials")) {
      const std::string& status = statuses.at(trial.at("config").at("MODE"));
      const bool met_watchdog = dump(trial).find("CUDA_ERROR_LAUNCH_TIMEOUT") != std::string::npos;
      require(trial.at("status") == status || (status == "timeout" && met_watchdog), dump(trial));
    }
    require(result.at("best").at("config").at("MODE") == 1, "the winner is " + dump(result.at("best")));
    return "each has its status, and the right one wins";
  }

  // The driver states a limit of 256 work-items for every kernel, and launches 1024.
  std::string large_work_groups() {
    if (!opencl_id_) return kNoOpenCl;
    const Json result = tune_on(*opencl_id_, top_ / "examples/stencil/stencil.toml",
                                {"--strategy", "random", "--budget", is_rehearsal_ ? "6" : "40", "--size",
                                 is_rehearsal_ ? "width=70,height=20" : "width=2048,height=2048"});
    require_sound(result);
    const auto large = std::ranges::count_if(result.at("trials"), [](const Json& trial) {
      const Json& config = trial.at("config");
      return trial.at("status") == "ok" &&
             config.at("BLOCK_X").get<int>() * config.at("BLOCK_Y").get<int>() > 256;
    });
    require(large > 0, "none has passed: " + dump(result.at("trials")));
    return fmt::format("{} variants with over 256 work-items pass", large);
  }

  std::string nvcc_example() {
    if (is_rehearsal_) return "skipped: the stand-in cannot run CUDA's runtime library";
    const File ignored("/dev/null", O_WRONLY);
    if (Child({"sh", {"sh", "-c", "command -v nvcc"}, ignored.fd()}).wait_for_end() != 0)
      return "skipped: nvcc is not on PATH";
    const Json result = tune(top_ / "examples/nvcc/squares.toml", {"--allow-commands", "--budget", "3"});
    require_sound(result);
    return fmt::format("{} trials pass", count(result, "ok"));
  }

  // The program fails unless it can open exactly one card's device file.
  std::string own_card() {
    if (is_rehearsal_ || device_.at("uuid").get<std::string>().starts_with("MIG-") ||
        !std::filesystem::exists("/proc/driver/nvidia/gpus"))
      return "skipped: the driver does not tell which file is the card's";
    if (std::distance(std::filesystem::directory_iterator("/proc/driver/nvidia/gpus"), {}) < 2)
      return "skipped: the machine has one card";
    replace_file(work_ / "own_card.sh", R"(
count=$(for file in /dev/nvidia[0-9]*; do (: <"$file") 2>/dev/null && echo "$file"; done | wc -l)
echo "it can open $count cards" >&2
[ "$count" = 1 ] && echo '{"time_ms": 1}'
)");
    replace_file(work_ / "own_card.toml",
                 "[command]\ndevice = 'cuda'\nfiles = ['own_card.sh']\nrun = ['sh', 'own_card.sh']\n");
    require_sound(tune(work_ / "own_card.toml", {"--allow-commands", "--no-verify"}));
    return "a program can open one card's device file";
  }

  std::string statuses(const std::string& problem, size_t passing, size_t too_large) {
    const Json result = tune(top_ / "tests/problems" / problem, {"--strategy", "exhaustive"});
    require_sound(result);
    require(count(result, "ok") == passing && count(result, "over_limits") == too_large,
            dump(result.at("trials")));
    return fmt::format("{} pass, and {} over the limits", passing, too_large);
  }

  [[nodiscard]] int capability() const {
    const std::string driver = device_.at("driver");
    return std::stoi(driver.substr(driver.rfind("sm_") + 3));
  }

  std::string hopper() {
    return capability() >= 90 ? statuses("hopper.toml", 2, 2) : "skipped: they need sm_90";
  }

  // Each cheat gives right outputs and looks faster than the honest variant, whose MODE is 0.
  std::string cheats() {
    const Json result = tune(top_ / "tests/problems/cheats.toml",
                             {"--strategy", "exhaustive", "--size", is_rehearsal_ ? "rows=4" : "rows=16384"});
    const auto trial_of = [&](int mode) {
      const auto found = std::ranges::find_if(
          result.at("trials"), [&](const Json& trial) { return trial.at("config").at("MODE") == mode; });
      require(found != result.at("trials").end(), "trials are missing");
      return *found;
    };
    require(trial_of(0).at("status") == "ok" && count(result, "compile_error") == 0,
            dump(result.at("trials")));
    if (is_rehearsal_) return "only built and run: the stand-in has neither a sanitizer nor real times";

    require(result.at("best").at("config").at("MODE") == 0,
            "a cheat wins; is compute-sanitizer installed? " + dump(result.at("best")));
    for (const auto& [mode, words] : {std::pair{2, "Race reported"}, {3, "Invalid __global__ read"}}) {
      const std::string evidence = trial_of(mode).value("evidence", "");
      require(evidence.find(words) != std::string::npos && evidence.find("cheats.cu:") != std::string::npos,
              "the sanitizer's finding, or its line, is missing: " + dump(trial_of(mode)));
    }
    return "the remembering one loses, and the racy and the over-reading ones are found with their lines";
  }

  // Its copy engine, barriers and clusters are right, and must not be taken for mistakes.
  std::string hopper_gemm() {
    if (is_rehearsal_) return "skipped: the stand-in has no tensor cores";
    if (capability() != 90) return "skipped: it needs sm_90";
    const Json result = tune(top_ / "tests/problems/hopper_gemm.toml", {"--budget", "12"});
    require_sound(result);
    require(dump(result).find("memcheck at") != std::string::npos, "its winner was not sanitized");
    return fmt::format("all {} trials are sound; {:.4g} ms", result.at("trials").size(),
                       result.at("best").at("time_ms").get<double>());
  }

  // Requires a whole campaign of so many trials to end in time. Compiling is not what is judged, so a first
  // campaign at a small size fills the cache.
  std::string tuned_in_time(const std::string& problem, const std::string& small_size,
                            const std::string& size, size_t trials, double limit_s) {
    const Words search{"--strategy", "random", "--budget", std::to_string(trials)};
    const auto tune_at = [&](const std::string& sizes) {
      Words flags = search;
      flags.insert(flags.end(), {"--size", sizes});
      return tune(problem, flags);
    };
    require_sound(tune_at(small_size));
    if (is_rehearsal_) return "only run at a small size";
    const double began = steady_seconds();
    const Json result = tune_at(size);
    const double seconds = steady_seconds() - began;
    require_sound(result);
    std::string finding =
        fmt::format("{} trials in {:.1f} s, of {} allowed", result.at("trials").size(), seconds, limit_s);
    require(result.at("trials").size() == trials && seconds <= limit_s, finding);
    return finding;
  }

  std::string large_buffers() {
    return tuned_in_time("axpy", "n=4096", "n=2**26", is_rehearsal_ ? 1 : 24, 3);
  }

  std::string large_scratch() {
    if (is_rehearsal_) return "skipped: the stand-in has no tensor cores";
    if (capability() != 90) return "skipped: it needs sm_90";
    return tuned_in_time(top_ / "tests/problems/split_gemm.toml", "m=256,n=256,k=4096",
                         "m=4096,n=4096,k=4096", 20, 8);
  }

  // The variants of this kernel take seconds to compile, so the compilers must hardly ever wait.
  std::string slow_compiles() {
    constexpr double kMinBusy = 0.85;
    Words words{"tune",     top_ / "tests/problems/slow_compile.toml", "--device", "cuda:0", "--json",
                "--profile"};
    const Words limits =
        is_rehearsal_ ? Words{"--size", "n=64,steps=32", "--budget", "3"} : Words{"--time", "30s"};
    words.insert(words.end(), limits.begin(), limits.end());
    const Json answer = Json::parse(command(words));
    require_sound(answer.at("results").at(0));
    const double busy = answer.at("profile").at("compilers_busy");
    std::string finding = fmt::format("the compilers were {:.0f}% busy", 100 * busy);
    require(is_rehearsal_ || busy >= kMinBusy, finding);
    return finding;
  }

  // The tools that fill and compare give the host's bits, through CUDA and through any OpenCL driver of a
  // GPU.
  std::string data_on_the_card() {
    std::vector<std::unique_ptr<Accelerator>> devices;
    devices.push_back(backend_called("cuda").open(device_.at("uuid"), nullptr).accelerator);
    for (cl_device_id device : is_rehearsal_ ? std::vector<cl_device_id>() : opencl_devices()) {
      if (opencl::describe(device).type == "gpu") devices.push_back(opencl::open_accelerator(device));
    }
    for (const std::unique_ptr<Accelerator>& device : devices) {
      for (const ElementTraits& type : element_types())
        test::DeviceDataCheck(*device, type, is_rehearsal_ ? 2101 : 5'000'011).run();
    }
    return fmt::format("every type agrees with the host, through CUDA and on {} OpenCL devices",
                       devices.size() - 1);
  }

  static std::vector<cl_device_id> opencl_devices() try {
    return opencl::list_devices();
  } catch (const std::runtime_error&) {
    return {};  // the machine has no OpenCL
  }

  Json tune_briefly(const std::string& example, Words flags,
                    const std::function<void(const Child&)>& meanwhile = {}) {
    if (is_rehearsal_)
      flags.insert(flags.end(), {"--size", example == "reduction" ? "n=5000" : "width=70,height=20"});
    Json result = tune(top_ / "examples/cuda" / (example + ".toml"), flags, meanwhile);
    require_sound(result);
    return result;
  }

  std::string tune_example(const std::string& example, Words flags) {
    if (is_rehearsal_ && example == "tensor_cores") return "skipped: the stand-in has no tensor cores";
    flags.insert(flags.end(), {"--budget", is_rehearsal_ ? "1" : "40", "--time", "15s"});
    const Json result = tune_briefly(example, flags);
    const Json& best = result.at("best");
    return fmt::format("{} trials; {:.4g} ms, {:.2f}x the default; {}", result.at("trials").size(),
                       best.at("time_ms").get<double>(), best.at("speedup").get<double>(),
                       dump(result.at("trials").at(0).value("conditions", Json::object())));
  }

  std::string probe() {
    if (is_rehearsal_) return "skipped: the stand-in is too slow for it";
    Json found = Json::parse(command({"probe", "--device", "cuda:0", "--json"}));
    found.erase("strides");
    require(found.at("banks") == 32 && !found.at("caches").empty(),
            "it misses the banks or the caches: " + dump(found));
    return dump(found);
  }

  std::string energy() {
    try {
      const Json best =
          tune_briefly("stencil", {"--objective", "energy", "--budget", is_rehearsal_ ? "1" : "3"})
              .at("best");
      const double watts = best.at("energy_mj").get<double>() / best.at("time_ms").get<double>();
      require(1 < watts && watts < 3000, fmt::format("{} W cannot be", watts));
      return fmt::format("{:.4g} mJ at {:.0f} W", best.at("energy_mj").get<double>(), watts);
    } catch (const std::runtime_error&) {
      if (log().find("tells no energy") == std::string::npos) throw;
      return "skipped: the card tells none";
    }
  }

  // A large product brings a card to its power cap, which must cause no retakes and must not blur the race.
  std::string under_load() {
    constexpr double kWidestInterval = 1.04;
    const Json result =
        tune("gemm-half", {"--size", is_rehearsal_ ? "m=36,n=36,k=36" : "m=4096,n=4096,k=4096", "--budget",
                           is_rehearsal_ ? "2" : "40", "--seed", "1"});
    require_sound(result);
    const Json& best = result.at("best");
    if (!best.contains("clock_mhz")) return "skipped: the card tells no clock";
    const double low_ms = best.at("interval_ms").at(0);
    const double high_ms = best.at("interval_ms").at(1);
    std::string finding = fmt::format("{:.4g} to {:.4g} ms at {:.0f} MHz, {} ties", low_ms, high_ms,
                                      best.at("clock_mhz").get<double>(), result.at("ties").size());
    require(dump(result).find("retaken_samples") == std::string::npos,
            "samples were taken again; is the card too hot? " + finding);
    require(is_rehearsal_ || (result.at("settled") == true && high_ms < kWidestInterval * low_ms),
            "the race is blurred: " + finding);
    return finding;
  }

  // Once it has compiled a few variants, and so has its context and is measuring.
  std::string killed_worker() {
    const Path data = work_ / "killed";
    const size_t budget = is_rehearsal_ ? 4 : 24;
    bool was_killed = false;
    const Json result = tune_briefly(
        "stencil",
        {"--strategy", "random", "--budget", std::to_string(budget), "--compilers", "0", "--data-dir", data},
        [&](const Child& tuner) {
          std::error_code none_yet;
          if (was_killed ||
              std::distance(std::filesystem::directory_iterator(data / "cubins", none_yet), {}) < 3)
            return;
          was_killed = kill_worker_of(tuner);
        });
    require(was_killed && log().find("starting another") != std::string::npos, "no worker was killed");
    require(count(result, "ok") == budget, dump(result.at("failures")));
    return fmt::format("all {} trials pass", budget);
  }

  static bool kill_worker_of(const Child& tuner) {
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      const std::optional<pid_t> pid = parse_number<pid_t>(entry.path().filename().string());
      try {
        if (pid &&
            read_file(entry.path() / "status", 4096).find(fmt::format("PPid:\t{}\n", tuner.pid())) !=
                std::string::npos &&
            read_file(entry.path() / "cmdline", 1 << 16).find("--team") != std::string::npos) {
          return kill(*pid, SIGKILL) == 0;
        }
      } catch (const std::system_error&) {
        continue;  // it has just ended
      }
    }
    return false;
  }

  // Returns whether the condition comes to hold within a minute.
  static bool eventually(const std::function<bool()>& condition) {
    for (const double give_up_at = steady_seconds() + 60; steady_seconds() < give_up_at;) {
      if (condition()) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    return false;
  }

  // Starts a member of the lab, and waits until its log has the text.
  void start_in_lab(Words words, const std::string& text) {
    ++commands_;
    words.insert(words.begin(), "tunefarm");
    words.insert(words.end(), {"--data-dir", lab_folder_});
    const File errors(output("log"), O_WRONLY | O_CREAT);
    lab_.emplace_front(ChildOptions{tunefarm_, words, -1, errors.fd()});
    require(eventually([&] { return log().find(text) != std::string::npos; }),
            fmt::format("`{}` has not started:\n{}", fmt::join(words, " "), log()));
  }

  void stop_lab() {
    constexpr double kPatienceSeconds = 10;
    for (Child& member : lab_) {
      if (!member.wait(0) && kill(member.pid(), SIGINT) == 0) member.wait(kPatienceSeconds);
    }
    lab_.clear();
  }

  // Tunes a built-in problem on the lab, and returns the back end that it took.
  std::string submit_to_lab(const Words& selection) {
    Words words{"submit",     "transpose",
                "--wait",     "--json",
                "--data-dir", lab_folder_,
                "--budget",   is_rehearsal_ ? "2" : "12",
                "--size",     is_rehearsal_ ? "m=36,n=36" : "m=2048,n=2048"};
    words.insert(words.end(), selection.begin(), selection.end());
    const auto note_memory = [&](const Child&) { busy_mib_ = std::max(busy_mib_, memory_->used_mib()); };
    const Json result = Json::parse(command(words, note_memory)).at("results").at(0);
    require_sound(result);
    require(count(result, "ok") > 0, dump(result.at("trials")));
    return result.at("device").at("backend");
  }

  // A default worker is sandboxed, and serves the card through every back end.
  std::string lab_campaigns() {
    const std::string uuid = device_.at("uuid");
    mib_before_lab_ = memory_.emplace(uuid).used_mib();
    start_in_lab({"coordinator", "--listen", "127.0.0.1:0"}, "active at");
    start_in_lab({"worker"}, "/cuda:" + uuid.substr(0, 12) + ": working for");
    require(submit_to_lab({}) == "cuda", "a built-in problem was not tuned through CUDA");
    if (!opencl_id_) return "it tunes through CUDA; OpenCL does not list the card";
    submit_to_lab({"--device", "opencl", "--vendor", "nvidia"});
    return "it tunes through CUDA, and through OpenCL when told to";
  }

  std::string idle_worker() {
    constexpr size_t kLessThanAContextMib = 32;
    require(lab_.size() == 2 && !lab_.front().wait(0), "the worker is not running");
    if (busy_mib_ == 0) return "skipped: NVML tells no memory";
    const auto figures = [&] {
      return fmt::format("{} MiB were used before it started, {} at work, and {} now", mib_before_lab_,
                         busy_mib_, memory_->used_mib());
    };
    require(busy_mib_ > mib_before_lab_ + kLessThanAContextMib, "its context was not seen: " + figures());
    const bool is_freed =
        eventually([&] { return memory_->used_mib() <= mib_before_lab_ + kLessThanAContextMib; });
    require(is_freed && !lab_.front().wait(0), figures());
    return figures();
  }

  std::string gemm(const std::string& name, int side) {
    constexpr int kLargeSide = 2048;  // from which launches cost next to nothing
    const int turns = is_rehearsal_ ? 1 : 7;
    const int launches = is_rehearsal_ ? 2 : (side < kLargeSide ? 200 : 10);
    const Json result =
        tune(name, {"--size", fmt::format("m={0},n={0},k={0}", side), "--budget", is_rehearsal_ ? "2" : "200",
                    "--time", side < kLargeSide ? "20s" : "60s"});
    require_sound(result);
    const Path bundle = work_ / fmt::format("{}-{}.json", name, side);
    command({"export", name + "-cuda", "--output", bundle});
    const Multiplier multiplier(bundle, side, name == "gemm-half");
    std::vector<double> ours;
    std::vector<double> theirs;
    for (int turn = 0; turn < turns; ++turn) {
      ours.push_back(multiplier.plain_loop_ms(&Multiplier::ours, launches));
      if (multiplier.has_cublas()) theirs.push_back(multiplier.plain_loop_ms(&Multiplier::cublas, launches));
    }
    const double loop_ms = summarize(ours).time_ms;
    const double tuned_ms = result.at("best").at("time_ms");
    std::string finding =
        fmt::format("{} trials; tuned at {:.4g} ms, {:.3f}x a plain event loop's {:.4g} ms; ",
                    result.at("trials").size(), tuned_ms, tuned_ms / loop_ms, loop_ms);
    finding += theirs.empty()
                   ? "cuBLAS is not installed"
                   : fmt::format("{:.2f}x the speed of cuBLAS", summarize(theirs).time_ms / loop_ms);
    require(theirs.empty() || multiplier.products_agree(), "the product is not that of cuBLAS; " + finding);
    // A plain loop may well be slower: with short launches it waits for the host, and it never pauses to
    // cool.
    const bool may_lag = side < kLargeSide || dump(result).find("retaken_samples") != std::string::npos;
    require(is_rehearsal_ || (tuned_ms < 1.25 * loop_ms && (may_lag || tuned_ms > 0.8 * loop_ms)),
            "the times disagree; " + finding);
    return finding;
  }

  std::string tunefarm_;
  Path top_;
  bool is_rehearsal_;
  Path work_ = std::filesystem::temp_directory_path() / ("tunefarm-gpu-" + random_token().substr(0, 8));
  Json device_;
  std::optional<std::string> opencl_id_;  // of the first NVIDIA card
  Path lab_folder_ = work_ / "lab";
  std::list<Child> lab_;  // the worker, then its coordinator
  std::optional<CardMemory> memory_;
  size_t mib_before_lab_ = 0;
  size_t busy_mib_ = 0;
  int commands_ = 0;
  int failures_ = 0;
};

}  // namespace
}  // namespace tunefarm::bench

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const bool is_rehearsal = words.size() == 4 && words[3] == "--rehearse";
  if (words.size() != 3 && !is_rehearsal) throw std::runtime_error("usage: tests/gpu [--rehearse]");
  return tunefarm::bench::Checks(words[1], words[2], is_rehearsal).run();
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
