#include <thread>

#include "common/text.h"
#include "tests/gpu_checks/card_memory.h"
#include "tests/gpu_checks/checks.h"

namespace tunefarm::bench {
namespace {

class WorkerChecks {
 public:
  explicit WorkerChecks(TestedGpu& gpu) : gpu_(gpu) {}

  void run(Report& report) {
    report.check("only its own card", [&] { return own_card(); });
    report.check("a killed worker", [&] { return killed_worker(); });
    report.check("a lab's worker in its sandbox", [&] { return lab_campaigns(); });
    report.check("an idle worker holds no memory on the card", [&] { return idle_worker(); });
    stop_lab();
  }

 private:
  // The program fails unless it can open exactly one card's device file.
  std::string own_card() {
    if (gpu_.is_rehearsal || gpu_.device.at("uuid").get<std::string>().starts_with("MIG-") ||
        !std::filesystem::exists("/proc/driver/nvidia/gpus"))
      return "skipped: the driver does not tell which file is the card's";
    if (std::distance(std::filesystem::directory_iterator("/proc/driver/nvidia/gpus"), {}) < 2)
      return "skipped: the machine has one card";
    replace_file(gpu_.commands.folder() / "own_card.sh", R"(
count=$(for file in /dev/nvidia[0-9]*; do (: <"$file") 2>/dev/null && echo "$file"; done | wc -l)
echo "it can open $count cards" >&2
[ "$count" = 1 ] && echo '{"time_ms": 1}'
)");
    replace_file(gpu_.commands.folder() / "own_card.toml",
                 "[command]\ndevice = 'cuda'\nfiles = ['own_card.sh']\nrun = ['sh', 'own_card.sh']\n");
    require_sound(gpu_.tune(gpu_.commands.folder() / "own_card.toml", {"--allow-commands", "--no-verify"}));
    return "a program can open one card's device file";
  }

  // Once it has compiled a few variants, and so has its context and is measuring.
  std::string killed_worker() {
    const Path data = gpu_.commands.folder() / "killed";
    const size_t budget = gpu_.is_rehearsal ? 4 : 24;
    bool was_killed = false;
    const Json result = gpu_.tune_cuda_example(
        "stencil",
        {"--strategy", "random", "--budget", std::to_string(budget), "--compilers", "0", "--data-dir", data},
        [&](const Child& tuner) {
          std::error_code none_yet;
          if (was_killed ||
              std::distance(std::filesystem::directory_iterator(data / "cubins", none_yet), {}) < 3)
            return;
          was_killed = kill_worker_of(tuner);
        });
    require(was_killed && gpu_.commands.last_log().find("starting another") != std::string::npos,
            "no worker was killed");
    require(count_trials(result, "ok") == budget, dump(result.at("failures")));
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
    words.insert(words.end(), {"--data-dir", lab_folder_});
    gpu_.commands.start(words, lab_);
    require(
        eventually([&] { return gpu_.commands.last_log().find(text) != std::string::npos; }),
        fmt::format("`tunefarm {}` has not started:\n{}", fmt::join(words, " "), gpu_.commands.last_log()));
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
                "--budget",   gpu_.is_rehearsal ? "2" : "12",
                "--size",     gpu_.is_rehearsal ? "m=36,n=36" : "m=2048,n=2048"};
    words.insert(words.end(), selection.begin(), selection.end());
    const auto note_memory = [&](const Child&) { busy_mib_ = std::max(busy_mib_, memory_->used_mib()); };
    const Json result = Json::parse(gpu_.commands.run(words, note_memory)).at("results").at(0);
    require_sound(result);
    require(count_trials(result, "ok") > 0, dump(result.at("trials")));
    return result.at("device").at("backend");
  }

  // A default worker is sandboxed, and serves the card through every back end.
  std::string lab_campaigns() {
    const std::string uuid = gpu_.device.at("uuid");
    mib_before_lab_ = memory_.emplace(uuid).used_mib();
    start_in_lab({"coordinator", "--listen", "127.0.0.1:0"}, "active at");
    start_in_lab({"worker"}, "/cuda:" + uuid.substr(0, 12) + ": working for");
    require(submit_to_lab({}) == "cuda", "a built-in problem was not tuned through CUDA");
    if (!gpu_.opencl_id) return "it tunes through CUDA; OpenCL does not list the card";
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

  TestedGpu& gpu_;
  Path lab_folder_ = gpu_.commands.folder() / "lab";
  std::list<Child> lab_;  // the worker, then its coordinator
  std::optional<CardMemory> memory_;
  size_t mib_before_lab_ = 0;
  size_t busy_mib_ = 0;
};

}  // namespace

void check_workers(TestedGpu& gpu, Report& report) { WorkerChecks(gpu).run(report); }

}  // namespace tunefarm::bench
