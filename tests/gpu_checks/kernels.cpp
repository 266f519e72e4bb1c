// The generated kernels: whether each family is right on the card, and how fast they are beside cuBLAS and a
// copy.
#include <set>

#include "common/trial.h"
#include "tests/gpu_checks/checks.h"
#include "tests/gpu_checks/product_peers.h"

namespace tunefarm::bench {
namespace {

class KernelChecks {
 public:
  explicit KernelChecks(TestedGpu& gpu) : gpu_(gpu) {}

  void run(Report& report) {
    using enum ElementType;
    for (const char* name : {"gemm-half-to-half-tn-scaled", "gemm-float8-to-bfloat16",
                             "gemm-tf32-batched-strided", "gemm-split-nt-scaled", "gemm-float64-tt"})
      report.check(fmt::format("the families of {}", name), [&] { return families(name); });

    report.check("the families of a product with GELU", [&] { return activation(); });

    const int64_t side = gpu_.is_rehearsal ? 48 : 4096;
    const ProductShape skinny = gpu_.is_rehearsal ? ProductShape{8, 16, 512, kHalf, kHalf, true}
                                                  : ProductShape{64, 1024, 8192, kHalf, kHalf, true};
    // Hopper adds float8 in fewer bits than cuBLAS does by default.
    const std::vector<Goal> goals{
        {"gemm-half-to-half", {side, side, side, kHalf, kHalf}, 0.97},
        {"gemm-bfloat16-to-bfloat16", {side, side, side, kBfloat16, kBfloat16}, 0.97},
        {"gemm-float8-to-bfloat16-nt", {side, side, side, kFloat8E4m3, kBfloat16, true}, 0.97, 16},
        {"gemm-float64", {side, side, side, kFloat64, kFloat64}, 0.9},
        {"gemm-split", {side, side, side}, 2, 1},
        {"gemm-half-to-half-nt", skinny, 0.9}};
    for (const Goal& goal : goals)
      report.check(fmt::format("{} at {}", goal.name, goal.shape.sizes()),
                   [&] { return beside_cublas(goal); });
    report.check("a product with bias and activation", [&] {
      return fused({side, side, side, kHalf, kHalf});
    });
    for (const char* name : {"softmax", "rmsnorm"})
      report.check(name, [&] { return beside_a_copy(name, 2 * side, side); });
  }

 private:
  struct Goal {
    std::string name;
    ProductShape shape;
    double speed;      // the least, beside cuBLAS on an H100
    double error = 4;  // the most, beside that of cuBLAS
  };

  // Tunes random variants of every family, on operands that are read in place and on those that are copied
  // first.
  std::string families(const std::string& name) {
    std::set<std::string> seen;
    size_t trials = 0;
    for (const char* sizes : {"m=144,n=208,k=1040", "m=131,n=67,k=257"}) {
      const Json result = gpu_.tune(name, {"--size", gpu_.is_rehearsal ? "m=9,n=7,k=5" : sizes, "--strategy",
                                           "random", "--budget", gpu_.is_rehearsal ? "1" : "32"});
      require_sound(result);
      trials += count_trials(result, "ok");
      for (const Json& trial : result.at("trials")) {
        if (trial.at("status") == "ok") seen.insert(trial.at("config").at("FAMILY").get<std::string>());
      }
      if (gpu_.is_rehearsal) break;
    }
    std::string finding = fmt::format("{} trials pass, of {}", trials, fmt::join(seen, ", "));
    const bool has_all =
        seen.contains("mma") && (seen.contains("wgmma") || name.find("float64") != std::string::npos);
    require(gpu_.is_rehearsal || gpu_.capability() != 90 || has_all, "a family is missing: " + finding);
    return finding;
  }

  // Tunes a problem, which `words` name, and returns its exported kernel.
  CudaKernel tuned(Words words, const std::string& stored_name, const std::string& sizes) {
    words.insert(words.begin(), "tune");
    words.insert(words.end(), {"--device", "cuda:0", "--json", "--size", sizes, "--budget",
                               gpu_.is_rehearsal ? "2" : "48", "--time", "20s"});
    require_sound(Json::parse(gpu_.commands.run(words)).at("results").at(0));
    const Path bundle = gpu_.commands.folder() / (stored_name + ".json");
    gpu_.commands.run({"export", stored_name, "--output", bundle});
    return CudaKernel(bundle);
  }

  // Its tolerance is the tightest, and rests on sums that are exact even in the 14 bits that Hopper has for
  // float8.
  std::string activation() {
    tuned({"--statement", "c = 0.5*(a*trans(b) + bias) .* (1 + erf((a*trans(b) + bias)*0.7071)) / s",
           "--shape", "a[m, k] float8, b[n, k] float8, bias[n]", "--name", "gelu"},
          "gelu", gpu_.is_rehearsal ? "m=16,n=16,k=32" : "m=512,n=512,k=8192");
    return "all trials are sound";
  }

  // Returns how many times faster `ours` is, from the medians of alternating turns. Each turn's launches
  // queue up behind some milliseconds of other work, so that the host's time for them does not count.
  double speed_beside(Application& application, const Application::Work& ours,
                      const Application::Work& theirs) const {
    const int repeats = gpu_.is_rehearsal ? 1 : 10;
    const Application::Buffer ballast =
        application.allocate(ElementType::kUint8, gpu_.is_rehearsal ? 16 : 1 << 30);
    const auto lead = [&] {
      for (int i = 0; i < repeats; ++i)
        cuda::check(cuda::driver().MemsetD8Async(ballast.address, 0, ballast.bytes(), application.stream()),
                    "filling");
    };
    ours();
    theirs();
    std::vector<double> our_ms;
    std::vector<double> their_ms;
    for (int turn = 0; turn < repeats; ++turn) {
      our_ms.push_back(application.loop_ms(ours, repeats, lead));
      their_ms.push_back(application.loop_ms(theirs, repeats, lead));
    }
    return summarize(their_ms).time_ms / summarize(our_ms).time_ms;
  }

  // The goals are for Hopper. On other cards the figure is only printed.
  [[nodiscard]] std::string judged(double speed, double goal, const std::string& rest) const {
    std::string finding = fmt::format("{:.2f}x the speed of {}", speed, rest);
    require(gpu_.is_rehearsal || gpu_.capability() != 90 || speed >= goal,
            fmt::format("{}; the goal is {}x", finding, goal));
    return finding;
  }

  std::string beside_cublas(const Goal& goal) {
    constexpr int kFirstWithFloat8 = 89;
    if (goal.shape.factors == ElementType::kFloat8E4m3 && gpu_.capability() < kFirstWithFloat8)
      return "skipped: it needs sm_89";
    const CudaKernel kernel = tuned({goal.name}, goal.name + "-cuda", goal.shape.sizes());
    Application application;
    const ProductPeers peers(application, goal.shape);
    require(peers.has_cublas(), "cuBLASLt is not installed");
    const double speed = speed_beside(
        application, [&] { peers.launch(kernel); }, [&] { peers.launch_cublas(); });
    const double our_error = peers.error_of(peers.ours);
    const double their_error = peers.error_of(peers.theirs);
    const std::string errors = fmt::format("errors of {:.2g} and {:.2g}", our_error, their_error);
    // The float64 sums on the host have an error of their own, and so do the stand-in's short ones.
    const double floor = gpu_.is_rehearsal ? 1e-6 : 1e-14;
    require(their_error < 0.01 && our_error <= std::max(goal.error * their_error, floor),
            "it is less exact than cuBLAS, with " + errors);
    return judged(speed, goal.speed, "cuBLAS, with " + errors);
  }

  // The two calls are cuBLAS and a tuned kernel for the rest.
  std::string fused(const ProductShape& shape) {
    const std::string result = "bias[n] half, c[m, n] half";
    const CudaKernel whole = tuned({"--statement", "c = max(a*b + bias, 0)", "--shape",
                                    "a[m, k] half, b[k, n] half, " + result, "--name", "layer"},
                                   "layer", shape.sizes());
    const CudaKernel rest =
        tuned({"--statement", "c = max(c + bias, 0)", "--shape", result, "--name", "activation"},
              "activation", fmt::format("m={},n={}", shape.m, shape.n));
    Application application;
    const ProductPeers peers(application, shape);
    require(peers.has_cublas(), "cuBLASLt is not installed");
    const Application::Buffer bias = application.random(ElementType::kHalf, shape.n);
    const auto one_call = [&] {
      whole.launch(application.stream(), {{"m", shape.m}, {"n", shape.n}, {"k", shape.k}},
                   {{"a", peers.a.address},
                    {"b", peers.b.address},
                    {"bias", bias.address},
                    {"c", peers.ours.address}});
    };
    const auto two_calls = [&] {
      peers.launch_cublas();
      rest.launch(application.stream(), {{"m", shape.m}, {"n", shape.n}},
                  {{"bias", bias.address}, {"c", peers.theirs.address}});
    };
    const double speed = speed_beside(application, one_call, two_calls);
    const Application::Contents biases = application.read(bias);
    const auto finish = [&](int64_t column, double sum) { return std::max(sum + biases[column], 0.0); };
    require(peers.error_of(peers.ours, finish) < 1e-3 && peers.error_of(peers.theirs, finish) < 1e-3,
            "a result is wrong");
    return judged(speed, 1, "the two calls");
  }

  std::string beside_a_copy(const std::string& name, int64_t rows, int64_t columns) {
    const CudaKernel kernel = tuned({name}, name + "-cuda", fmt::format("m={},n={}", rows, columns));
    Application application;
    const Application::Buffer x = application.random(ElementType::kFloat32, rows * columns);
    const Application::Buffer weight = application.random(ElementType::kFloat32, columns);
    const Application::Buffer y = application.allocate(ElementType::kFloat32, rows * columns);
    const auto launch_with = [&](auto... others) {
      kernel.launch(application.stream(), {{"m", rows}, {"n", columns}},
                    {{"x", x.address}, {"y", y.address}, others...});
    };
    const auto ours = [&] {
      if (name == "softmax") return launch_with();
      launch_with(CudaArg("weight", weight.address), CudaArg("eps", 1e-6));
    };
    const auto copy = [&] {
      cuda::check(cuda::driver().MemcpyDtoDAsync(y.address, x.address, x.bytes(), application.stream()),
                  "copying");
    };
    return judged(speed_beside(application, ours, copy), 0.85, "a copy");
  }

  TestedGpu& gpu_;
};

}  // namespace

void check_kernels(TestedGpu& gpu, Report& report) { KernelChecks(gpu).run(report); }

}  // namespace tunefarm::bench
