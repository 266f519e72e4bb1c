// Times a bundle's kernel, launched as an application does, and a peer in turns by the wall clock. It takes
// one race as JSON, and prints the times likewise; blas.py has the races.
#include <cblas.h>
#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <optional>
#include <thread>

#include "common/json_value.h"
#include "common/random.h"
#include "common/system.h"
#include "common/trial.h"
#include "tests/bench/blas_peers.h"
#include "tunefarm/runtime.hpp"

namespace tunefarm::bench {
namespace {

using Call = std::function<void()>;

// The pause lets the other side's threads stop spinning, and the first calls bring the cores and caches back.
double turn_ms(const Call& call) {
  std::this_thread::sleep_for(std::chrono::milliseconds(120));
  for (const double warm_at = steady_seconds() + 0.1; steady_seconds() < warm_at;) call();
  std::vector<double> samples;
  for (const double end = steady_seconds() + 0.15; samples.empty() || steady_seconds() < end;) {
    const double start = steady_seconds();
    call();
    samples.push_back(1000 * (steady_seconds() - start));
  }
  return summarize(samples).time_ms;
}

// Returns both sides' times, and the rounds' median ratio with its interval.
Json compared(const std::vector<double>& our_ms, const std::vector<double>& their_ms) {
  std::vector<double> ratios(our_ms.size());
  std::ranges::transform(their_ms, our_ms, ratios.begin(), std::divides<>());
  const Timing ratio = summarize(ratios);
  return {{"ours_ms", summarize(our_ms).time_ms},
          {"theirs_ms", summarize(their_ms).time_ms},
          {"ratio", ratio.time_ms},
          {"low", ratio.low_ms},
          {"high", ratio.high_ms}};
}

template <class Real>
class Race {
 public:
  explicit Race(const Json& race)
      : race_(race),
        operation_(race.at("operation")),
        extents_(race.at("size").get<Sizes>()),
        kernel_(race.at("bundle")) {
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    clGetPlatformIDs(1, &platform, nullptr);
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr) != CL_SUCCESS)
      throw std::runtime_error("this needs a processor on the first OpenCL platform");
    clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof cores_, &cores_, nullptr);
    openblas_set_num_threads(static_cast<int>(cores_));
    context_ = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue_ = clCreateCommandQueue(context_, device, 0, nullptr);
    for (const auto& [name, extent] : extents_) sizes_.push_back({name.c_str(), extent});
  }

  Json run() {
    Call theirs = by_openblas();
    const Call ours = launching(kernel_);
    theirs();
    ours();
    require_equal_results();
    const std::string peer = race_.at("peer");
    if (peer == "copy") {
      theirs = [this] { copy_on_all_cores(); };
    } else if (peer != "OpenBLAS") {
      const SquareProduct product{queue_,
                                  static_cast<size_t>(extent("n")),
                                  kIsDouble,
                                  buffers_.at("a").device,
                                  buffers_.at("b").device,
                                  buffers_.at("c").device};
      theirs =
          peer == "ViennaCL"
              ? by_viennacl(product)
              : by_clblast(product, race_.at("parameters").template get<std::map<std::string, size_t>>());
      const Real zero = 0;
      clEnqueueFillBuffer(queue_, product.c, &zero, sizeof zero, 0, buffers_.at("c").bytes(), 0, nullptr,
                          nullptr);
      theirs();
      require_equal_results();
    }
    std::optional<Kernel> other;
    if (race_.contains("other_bundle")) other.emplace(race_.at("other_bundle").template get<std::string>());

    std::vector<double> our_ms;
    std::vector<double> their_ms;
    std::vector<double> other_ms;
    for (int round = 0; round < race_.at("rounds"); ++round) {
      our_ms.push_back(turn_ms(ours));
      their_ms.push_back(turn_ms(theirs));
      if (other) other_ms.push_back(turn_ms(launching(*other)));
    }
    Json result = compared(our_ms, their_ms);
    if (other) result["beside_other"] = compared(our_ms, other_ms);
    return result;
  }

 private:
  static constexpr bool kIsDouble = sizeof(Real) == 8;
  static constexpr Real kAlpha = 0.75;
  static constexpr Real kBeta = 0.5;

  struct Buffer {
    Real* host;
    size_t count;
    cl_mem device;

    [[nodiscard]] size_t bytes() const { return count * sizeof(Real); }
  };

  template <class ForFloat, class ForDouble>
  static auto either(ForFloat for_float, ForDouble for_double) {
    return std::get<kIsDouble>(std::pair(for_float, for_double));
  }

  Call launching(const Kernel& kernel) {
    return [this, &kernel] {
      kernel.launch(queue_, sizes_, arguments_);
      clFinish(queue_);
    };
  }

  [[nodiscard]] int extent(const std::string& name) const {
    return extents_.contains(name) ? static_cast<int>(extents_.at(name)) : 1;
  }

  // The same numbers on both sides, as well aligned on the host as on the device.
  Real* buffer(const char* name, size_t rows, size_t columns = 1) {
    const size_t bytes = rows * columns * sizeof(Real);
    auto* host = static_cast<Real*>(std::aligned_alloc(128, (bytes + 127) / 128 * 128));
    std::generate_n(host, rows * columns, [&] { return static_cast<Real>(2 * random_.unit() - 1); });
    cl_mem device = clCreateBuffer(context_, CL_MEM_COPY_HOST_PTR, bytes, host, nullptr);
    buffers_[name] = {host, rows * columns, device};
    arguments_.emplace_back(name, device);
    return host;
  }

  Call by_openblas() {
    const int m = extent("m");
    const int n = extent("n");
    const int k = extent("k");
    const std::string turns = race_.value("turns", "nn");
    const CBLAS_TRANSPOSE turn_a = turns[0] == 't' ? CblasTrans : CblasNoTrans;
    const CBLAS_TRANSPOSE turn_b = turns[1] == 't' ? CblasTrans : CblasNoTrans;
    if (operation_ == "gemm") {
      return [=, a = buffer("a", m, k), b = buffer("b", k, n), c = buffer("c", m, n)] {
        either(cblas_sgemm, cblas_dgemm)(CblasRowMajor, turn_a, turn_b, m, n, k, 1, a,
                                         turn_a == CblasTrans ? m : k, b, turn_b == CblasTrans ? k : n, 0, c,
                                         n);
      };
    }
    if (operation_ == "transpose") {
      return [=, a = buffer("a", m, n), b = buffer("b", n, m)] {
        either(cblas_somatcopy, cblas_domatcopy)(CblasRowMajor, CblasTrans, m, n, 1, a, n, b, m);
      };
    }
    Real* x = buffer("x", n);
    Real* y = buffer("y", operation_ == "gemv" ? m : n);
    const auto dot = either(cblas_sdot, cblas_ddot);
    if (operation_ == "dot") return [=, result = buffer("result", 1)] { *result = dot(n, x, 1, y, 1); };
    arguments_.emplace_back(operation_ == "packed" ? "a" : "alpha", kAlpha);
    if (operation_ == "gemv") {
      arguments_.emplace_back("beta", kBeta);
      return [=, a = buffer("a", m, n)] {
        const bool is_turned = turn_a == CblasTrans;
        either(cblas_sgemv, cblas_dgemv)(CblasRowMajor, turn_a, is_turned ? n : m, is_turned ? m : n, kAlpha,
                                         a, is_turned ? m : n, x, 1, kBeta, y, 1);
      };
    }
    const auto axpy = [=] { either(cblas_saxpy, cblas_daxpy)(n, kAlpha, x, 1, y, 1); };
    if (operation_ == "axpy") return axpy;
    return [=, s = buffer("s", 1), t = buffer("t", 1)] {
      axpy();
      *s = dot(n, y, 1, y, 1);
      *t = dot(n, x, 1, y, 1);
    };
  }

  void copy_on_all_cores() {
    const size_t share = buffers_.at("a").count / cores_;
    std::vector<std::jthread> threads;
    const auto copy = [&](size_t core) {
      std::memcpy(buffers_.at("b").host + core * share, buffers_.at("a").host + core * share,
                  share * sizeof(Real));
    };
    for (size_t core = 1; core < cores_; ++core) threads.emplace_back(copy, core);
    copy(0);
    threads.clear();
  }

  // OpenBLAS adds millions of floats in a few chains, so a total is only good to a percent or so.
  void require_equal_results() const {
    for (const auto& [name, buffer] : buffers_) {
      std::vector<Real> found(buffer.count);
      clEnqueueReadBuffer(queue_, buffer.device, CL_TRUE, 0, buffer.bytes(), found.data(), 0, nullptr,
                          nullptr);
      for (size_t i = 0; i < buffer.count; ++i) {
        const double tolerance = buffer.count == 1 ? 0.01 * std::abs(buffer.host[i])
                                 : kIsDouble       ? 1e-11
                                                   : 2e-3;
        if (!(std::abs(found[i] - buffer.host[i]) <= tolerance))
          throw std::runtime_error(
              fmt::format("{}[{}] is {}, but {} by OpenBLAS", name, i, found[i], buffer.host[i]));
      }
    }
  }

  const Json& race_;
  std::string operation_;
  Sizes extents_;
  Kernel kernel_;
  cl_uint cores_ = 0;
  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  Random random_{1};
  std::vector<Size> sizes_;
  std::vector<Arg> arguments_;
  std::map<std::string, Buffer> buffers_;
};

}  // namespace
}  // namespace tunefarm::bench

int main(int count, char** words) try {
  using tunefarm::Json;
  using tunefarm::bench::Race;
  const Json race = count > 1 ? Json::parse(words[1]) : Json();
  const Json result = race.is_null()
                          ? Json{{"openblas", openblas_get_config()}, {"core", openblas_get_corename()}}
                      : race.at("float64") ? Race<double>(race).run()
                                           : Race<float>(race).run();
  fmt::print("{}\n", result.dump());
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
