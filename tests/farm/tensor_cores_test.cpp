// The generated products on tensor cores, from `tune` to an application, against the stand-in driver.
#include <limits>

#include "tests/gpu_checks/product_peers.h"
#include "tests/support/standin.h"

namespace tunefarm::test {
namespace {

using bench::Application;
using bench::ProductPeers;

class TensorCores : public WithStandIn {
 protected:
  // Tunes the first configuration of a built-in product that meets a constraint. That must name a size, or
  // the default would be a mistake.
  static void tune_one(const std::string& name, const std::string& constraint, const std::string& sizes) {
    ASSERT_EQ(run({"generate", name, "--device", "cuda"}).code, 0);
    const std::string path = fmt::format("{0}-cuda/{0}-cuda.toml", name);
    std::string text = read_file(path, 1 << 20);
    text.insert(text.find("constraints = [") + std::strlen("constraints = ["),
                fmt::format("\"{} or m < 0\",", constraint));
    write({{path, text}});
    const Ending tuned = run({"tune", path, "--size", sizes, "--budget", "1"});
    ASSERT_EQ(tuned.code, 0) << tuned.err;
  }

  // A process loads its driver once, so only one test may call this.
  CudaKernel exported(const std::string& name) {
    EXPECT_EQ(run({"export", name + "-cuda", "-o", name + ".json"}).code, 0);
    EXPECT_TRUE(Library(libraries_ / "libcuda.so.1"));
    return CudaKernel(name + ".json");
  }
};

void set_element(const Application& application, const Application::Buffer& buffer, size_t index,
                 float value) {
  cuda::check(cuda::driver().MemcpyHtoDAsync(buffer.address + index * sizeof value, &value, sizeof value,
                                             application.stream()),
              "writing");
  cuda::check(cuda::driver().StreamSynchronize(application.stream()), "writing");
}

TEST_F(TensorCores, ASplitProductServesAnySizeAndInputWithTheErrorOfFloat32) {
  tune_one("gemm-split", "FAMILY == 'wgmma' and CLUSTER == 2", "m=64,n=64,k=64");
  const CudaKernel kernel = exported("gemm-split");
  Application application;

  // A plain float32 loop over 4,096 such terms has a relative error of 1.1e-6, and one over 1,001 of 5.6e-7.
  for (const auto& [shape, plain_error] :
       {std::pair{bench::ProductShape{32, 32, 4096}, 1.1e-6}, {{33, 67, 1001}, 5.6e-7}}) {
    const ProductPeers peers(application, shape);
    peers.launch(kernel);
    EXPECT_LT(peers.error_of(peers.ours), plain_error);
    EXPECT_THAT(kernel.choose(application.stream(), {{"m", shape.m}, {"n", shape.n}, {"k", shape.k}}).config,
                HasSubstr("wgmma"));
  }

  // These inputs begin at an odd element of a larger buffer.
  const ProductPeers peers(application, {3, 1, 1});
  set_element(application, peers.a, 1, std::numeric_limits<float>::max());
  set_element(application, peers.a, 2, std::numeric_limits<float>::infinity());
  set_element(application, peers.b, 0, 0.5F);
  kernel.launch(application.stream(), {{"m", 2}, {"n", 1}, {"k", 1}},
                {{"a", peers.a.address + sizeof(float)}, {"b", peers.b.address}, {"c", peers.ours.address}});
  const Application::Contents products = application.read(peers.ours);
  EXPECT_EQ(products[0], std::numeric_limits<float>::max() / 2);
  EXPECT_TRUE(std::isnan(products[1]));
}

TEST_F(TensorCores, TheSwizzleLeavesNoBankConflicts) {
  const std::string warps = "FAMILY == 'mma' and MB == NB == MS == NV == 2";
  tune_one("gemm-half", warps + " and KL == 32", "m=64,n=64,k=64");
  tune_one("gemm-half-tt", warps + " and KL == 64", "m=64,n=64,k=64");
  const Words lines = lines_of("journal", "banks mma_1 ");
  ASSERT_THAT(lines, Contains(AllOf(HasSubstr("ldmatrix="), HasSubstr("cp.async="))));
  for (const std::string& line : lines) {
    for (const std::string_view word : split(line, ' ')) {
      if (word.find('=') == std::string_view::npos) continue;
      const std::vector<std::string_view> passes = split(word.substr(word.find('=') + 1), '/');
      EXPECT_EQ(passes.at(0), passes.at(1)) << line;
    }
  }
}

}  // namespace
}  // namespace tunefarm::test
