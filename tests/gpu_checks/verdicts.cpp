#include "tests/gpu_checks/checks.h"

namespace tunefarm::bench {
namespace {

class VerdictChecks {
 public:
  explicit VerdictChecks(TestedGpu& gpu) : gpu_(gpu) {}

  void run(Report& report) {
    report.check("the traps", [&] { return traps("traps-cuda.toml", "cuda:0"); });
    report.check("the traps through OpenCL",
                 [&] { return gpu_.opencl_id ? traps("traps.toml", *gpu_.opencl_id) : kNoOpenCl; });
    report.check("large work-groups through OpenCL", [&] { return large_work_groups(); });
    report.check("every kind of argument", [&] { return statuses("arguments.toml", 2, 1); });
    report.check("tensor maps and clusters", [&] { return hopper(); });
    report.check("the cheats", [&] { return cheats(); });
    report.check("a product on Hopper", [&] { return hopper_gemm(); });
    for (const char* example : {"stencil", "convolution", "reduction", "tensor_cores"})
      report.check(example, [&] { return tune_example(example, {}); });
    report.check("a program that nvcc builds", [&] { return nvcc_example(); });
    report.check("a cold cache", [&] { return tune_example("stencil", {"--cache", "cold"}); });
  }

 private:
  static constexpr const char* kNoOpenCl = "skipped: OpenCL does not list the card";

  std::string traps(const std::string& problem, const std::string& device) {
    const Words statuses{"ok",           "ok",           "wrong_result",  "wrong_result",
                         "wrong_result", "wrong_result", "wrong_result",  "wrong_result",
                         "crash",        "timeout",      "compile_error", "over_limits"};
    const Json result = gpu_.tune_on(
        device, gpu_.root / "tests/problems" / problem,
        {"--strategy", "exhaustive", "--timeout", "3s", "--size", gpu_.is_rehearsal ? "n=4096" : "n=262144"});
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
    if (!gpu_.opencl_id) return kNoOpenCl;
    const Json result =
        gpu_.tune_on(*gpu_.opencl_id, gpu_.root / "examples/stencil/stencil.toml",
                     {"--strategy", "random", "--budget", gpu_.is_rehearsal ? "6" : "40", "--size",
                      gpu_.is_rehearsal ? "width=70,height=20" : "width=2048,height=2048"});
    require_sound(result);
    const auto large = std::ranges::count_if(result.at("trials"), [](const Json& trial) {
      const Json& config = trial.at("config");
      return trial.at("status") == "ok" &&
             config.at("BLOCK_X").get<int>() * config.at("BLOCK_Y").get<int>() > 256;
    });
    require(large > 0, "none has passed: " + dump(result.at("trials")));
    return fmt::format("{} variants with over 256 work-items pass", large);
  }

  std::string statuses(const std::string& problem, size_t passing, size_t too_large) {
    const Json result = gpu_.tune(gpu_.root / "tests/problems" / problem, {"--strategy", "exhaustive"});
    require_sound(result);
    require(count_trials(result, "ok") == passing && count_trials(result, "over_limits") == too_large,
            dump(result.at("trials")));
    return fmt::format("{} pass, and {} over the limits", passing, too_large);
  }

  std::string hopper() {
    return gpu_.capability() >= 90 ? statuses("hopper.toml", 2, 2) : "skipped: they need sm_90";
  }

  // Each cheat gives right outputs and looks faster than the honest variant, whose MODE is 0.
  std::string cheats() {
    const Json result =
        gpu_.tune(gpu_.root / "tests/problems/cheats.toml",
                  {"--strategy", "exhaustive", "--size", gpu_.is_rehearsal ? "rows=4" : "rows=16384"});
    const auto trial_of = [&](int mode) {
      const auto found = std::ranges::find_if(
          result.at("trials"), [&](const Json& trial) { return trial.at("config").at("MODE") == mode; });
      require(found != result.at("trials").end(), "trials are missing");
      return *found;
    };
    require(trial_of(0).at("status") == "ok" && count_trials(result, "compile_error") == 0,
            dump(result.at("trials")));
    if (gpu_.is_rehearsal) return "only built and run: the stand-in has neither a sanitizer nor real times";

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
    if (gpu_.is_rehearsal) return "skipped: the stand-in is too slow for it";
    if (gpu_.capability() != 90) return "skipped: it needs sm_90";
    const Json result = gpu_.tune(gpu_.root / "tests/problems/hopper_gemm.toml", {"--budget", "12"});
    require_sound(result);
    require(dump(result).find("memcheck at") != std::string::npos, "its winner was not sanitized");
    return fmt::format("all {} trials are sound; {:.4g} ms", result.at("trials").size(),
                       result.at("best").at("time_ms").get<double>());
  }

  std::string tune_example(const std::string& example, Words flags) {
    flags.insert(flags.end(), {"--budget", gpu_.is_rehearsal ? "1" : "40", "--time", "15s"});
    const Json result = gpu_.tune_cuda_example(example, flags);
    const Json& best = result.at("best");
    return fmt::format("{} trials; {:.4g} ms, {:.2f}x the default; {}", result.at("trials").size(),
                       best.at("time_ms").get<double>(), best.at("speedup").get<double>(),
                       dump(result.at("trials").at(0).value("conditions", Json::object())));
  }

  std::string nvcc_example() {
    if (gpu_.is_rehearsal) return "skipped: the stand-in cannot run CUDA's runtime library";
    const File ignored("/dev/null", O_WRONLY);
    if (Child({"sh", {"sh", "-c", "command -v nvcc"}, ignored.fd()}).wait_for_end() != 0)
      return "skipped: nvcc is not on PATH";
    const Json result =
        gpu_.tune(gpu_.root / "examples/nvcc/squares.toml", {"--allow-commands", "--budget", "3"});
    require_sound(result);
    return fmt::format("{} trials pass", count_trials(result, "ok"));
  }

  TestedGpu& gpu_;
};

}  // namespace

void check_verdicts(TestedGpu& gpu, Report& report) { VerdictChecks(gpu).run(report); }

}  // namespace tunefarm::bench
