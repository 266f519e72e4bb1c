#include "common/trial.h"
#include "tests/gpu_checks/checks.h"
#include "tests/gpu_checks/product_peers.h"

namespace tunefarm::bench {
namespace {

class MeasuringChecks {
 public:
  explicit MeasuringChecks(TestedGpu& gpu) : gpu_(gpu) {}

  void run(Report& report) {
    report.check("large buffers", [&] { return large_buffers(); });
    report.check("large scratch", [&] { return large_scratch(); });
    report.check("slow compiles", [&] { return slow_compiles(); });
    report.check("energy", [&] { return energy(); });
    report.check("a card under load", [&] { return under_load(); });
    report.check("the probe", [&] { return probe(); });
    for (const int side : gpu_.is_rehearsal ? std::vector{36} : std::vector{256, 4096})
      report.check(fmt::format("gemm at {}", side), [&] { return gemm(side); });
  }

 private:
  // Requires a whole campaign of so many trials to end in time. Compiling is not what is judged, so a first
  // campaign at a small size fills the cache.
  std::string tuned_in_time(const std::string& problem, const std::string& small_size,
                            const std::string& size, size_t trials, double limit_s) {
    const Words search{"--strategy", "random", "--budget", std::to_string(trials)};
    const auto tune_at = [&](const std::string& sizes) {
      Words flags = search;
      flags.insert(flags.end(), {"--size", sizes});
      return gpu_.tune(problem, flags);
    };
    require_sound(tune_at(small_size));
    if (gpu_.is_rehearsal) return "only run at a small size";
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
    return tuned_in_time("axpy", "n=4096", "n=2**26", gpu_.is_rehearsal ? 1 : 24, 3);
  }

  std::string large_scratch() {
    if (gpu_.is_rehearsal) return "skipped: the stand-in is too slow for it";
    if (gpu_.capability() != 90) return "skipped: it needs sm_90";
    return tuned_in_time(gpu_.root / "tests/problems/split_gemm.toml", "m=256,n=256,k=4096",
                         "m=4096,n=4096,k=4096", 20, 8);
  }

  // The variants of this kernel take seconds to compile, so the compilers must hardly ever wait.
  std::string slow_compiles() {
    constexpr double kMinBusy = 0.85;
    Words words{"tune",     gpu_.root / "tests/problems/slow_compile.toml", "--device", "cuda:0", "--json",
                "--profile"};
    const Words limits =
        gpu_.is_rehearsal ? Words{"--size", "n=64,steps=32", "--budget", "3"} : Words{"--time", "30s"};
    words.insert(words.end(), limits.begin(), limits.end());
    const Json answer = Json::parse(gpu_.commands.run(words));
    require_sound(answer.at("results").at(0));
    const double busy = answer.at("profile").at("compilers_busy");
    std::string finding = fmt::format("the compilers were {:.0f}% busy", 100 * busy);
    require(gpu_.is_rehearsal || busy >= kMinBusy, finding);
    return finding;
  }

  std::string energy() {
    try {
      const Json best = gpu_.tune_cuda_example("stencil", {"--objective", "energy", "--budget",
                                                           gpu_.is_rehearsal ? "1" : "3"})
                            .at("best");
      const double watts = best.at("energy_mj").get<double>() / best.at("time_ms").get<double>();
      require(1 < watts && watts < 3000, fmt::format("{} W cannot be", watts));
      return fmt::format("{:.4g} mJ at {:.0f} W", best.at("energy_mj").get<double>(), watts);
    } catch (const std::runtime_error&) {
      if (gpu_.commands.last_log().find("tells no energy") == std::string::npos) throw;
      return "skipped: the card tells none";
    }
  }

  // A large product brings a card to its power cap, which must cause no retakes and must not blur the race.
  std::string under_load() {
    constexpr double kWidestInterval = 1.04;
    const Json result =
        gpu_.tune("gemm-half", {"--size", gpu_.is_rehearsal ? "m=36,n=36,k=36" : "m=4096,n=4096,k=4096",
                                "--budget", gpu_.is_rehearsal ? "2" : "40", "--seed", "1"});
    require_sound(result);
    const Json& best = result.at("best");
    if (!best.contains("clock_mhz")) return "skipped: the card tells no clock";
    const double low_ms = best.at("interval_ms").at(0);
    const double high_ms = best.at("interval_ms").at(1);
    std::string finding = fmt::format("{:.4g} to {:.4g} ms at {:.0f} MHz, {} ties", low_ms, high_ms,
                                      best.at("clock_mhz").get<double>(), result.at("ties").size());
    require(dump(result).find("retaken_samples") == std::string::npos,
            "samples were taken again; is the card too hot? " + finding);
    require(gpu_.is_rehearsal || (result.at("settled") == true && high_ms < kWidestInterval * low_ms),
            "the race is blurred: " + finding);
    return finding;
  }

  std::string probe() {
    if (gpu_.is_rehearsal) return "skipped: the stand-in is too slow for it";
    Json found = Json::parse(gpu_.commands.run({"probe", "--device", "cuda:0", "--json"}));
    found.erase("strides");
    require(found.at("banks") == 32 && !found.at("caches").empty(),
            "it misses the banks or the caches: " + dump(found));
    return dump(found);
  }

  std::string gemm(int side) {
    constexpr int kLargeSide = 2048;  // from which launches cost next to nothing
    const int turns = gpu_.is_rehearsal ? 1 : 7;
    const int launches = gpu_.is_rehearsal ? 2 : (side < kLargeSide ? 200 : 10);
    const ProductShape shape{side, side, side};
    const Json result =
        gpu_.tune("gemm", {"--size", shape.sizes(), "--budget", gpu_.is_rehearsal ? "2" : "200", "--time",
                           side < kLargeSide ? "20s" : "60s"});
    require_sound(result);
    const Path bundle = gpu_.commands.folder() / fmt::format("gemm-{}.json", side);
    gpu_.commands.run({"export", "gemm-cuda", "--output", bundle});
    const CudaKernel kernel(bundle);
    Application application;
    const ProductPeers peers(application, shape);
    std::vector<double> ours;
    std::vector<double> theirs;
    for (int turn = 0; turn < turns; ++turn) {
      ours.push_back(application.loop_ms([&] { peers.launch(kernel); }, launches));
      if (peers.has_cublas()) theirs.push_back(application.loop_ms([&] { peers.launch_cublas(); }, launches));
    }
    const double loop_ms = summarize(ours).time_ms;
    const double tuned_ms = result.at("best").at("time_ms");
    std::string finding =
        fmt::format("{} trials; tuned at {:.4g} ms, {:.3f}x a plain event loop's {:.4g} ms; ",
                    result.at("trials").size(), tuned_ms, tuned_ms / loop_ms, loop_ms);
    finding += theirs.empty()
                   ? "cuBLAS is not installed"
                   : fmt::format("{:.2f}x the speed of cuBLAS", summarize(theirs).time_ms / loop_ms);
    require(peers.error_of(peers.ours) < 1e-5, "the product is wrong; " + finding);
    // A plain loop may well be slower: with short launches it waits for the host, and it never pauses to
    // cool.
    const bool may_lag = side < kLargeSide || dump(result).find("retaken_samples") != std::string::npos;
    require(gpu_.is_rehearsal || (tuned_ms < 1.25 * loop_ms && (may_lag || tuned_ms > 0.8 * loop_ms)),
            "the times disagree; " + finding);
    return finding;
  }

  TestedGpu& gpu_;
};

}  // namespace

void check_measuring(TestedGpu& gpu, Report& report) { MeasuringChecks(gpu).run(report); }

}  // namespace tunefarm::bench
