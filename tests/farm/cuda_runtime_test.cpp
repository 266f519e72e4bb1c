// The runtime library on CUDA streams, against the stand-in driver.
#include <tunefarm/runtime_cuda.hpp>

#include <bit>

#include "backends/cuda/driver.h"
#include "backends/library.h"
#include "tests/support/standin.h"

namespace tunefarm::test {
namespace {

using CudaRuntime = WithStandIn;

// A process loads its driver once, so this is one test.
TEST_F(CudaRuntime, AnApplicationLaunchesOnItsOwnStreams) {
  ASSERT_EQ(run({"tune", TUNEFARM_SOURCE "/tests/problems/arguments.toml"}).code, 0);
  ASSERT_EQ(run({"export", "-o", "bundle.json"}).code, 0);
  EXPECT_THAT(run({"export", "-o", "bundle.h"}).err, HasSubstr("a header is for OpenCL"));
  ASSERT_TRUE(Library(libraries_ / "libcuda.so.1"));
  const cuda::Driver& driver = cuda::driver();
  const CudaKernel kernel("bundle.json");
  const auto refusal = [](const auto& action) -> std::string {
    try {
      action();
    } catch (const Error& error) {
      return error.status() == TUNEFARM_BAD_ARGUMENT ? error.what() : "another status";
    }
    return "no error";
  };

  constexpr int kCount = 300;
  cuda::Context context = nullptr;
  cuda::check(driver.DevicePrimaryCtxRetain(&context, 0), "retaining");
  std::optional<cuda::CurrentContext> current(context);
  std::array<cuda::Stream, 2> streams{};
  for (cuda::Stream& stream : streams)
    cuda::check(driver.StreamCreate(&stream, cuda::kIndependentStream), "creating");
  const auto filled = [&](size_t bytes, unsigned char byte) {
    cuda::Address address = 0;
    cuda::check(driver.MemAlloc(&address, bytes), "allocating");
    cuda::check(driver.MemsetD8Async(address, byte, bytes, streams[0]), "filling");
    cuda::check(driver.StreamSynchronize(streams[0]), "filling");
    return address;
  };
  const cuda::Address twos = filled(kCount, 0x40);
  const cuda::Address zeros = filled(2 * kCount, 0);
  const cuda::Address rounded = filled(kCount, 0);
  const std::array outs{filled(sizeof(float) * kCount, 0), filled(sizeof(float) * kCount, 0)};
  const auto launch = [&](size_t stream, CudaArg out, CudaArg other) {
    kernel.launch(streams[stream], {{"n", kCount}},
                  {{"narrow", twos}, {"coarse", zeros}, {"steps", zeros}, {"rounded", rounded}, out, other});
  };

  // With no context current, and each stream with another constant.
  current.reset();
  launch(0, {"out", outs[0]}, {"large", 100});
  launch(1, {"out", std::bit_cast<float*>(outs[1])}, {"large", 200});
  EXPECT_STREQ(kernel.choose(streams[0], {{"n", kCount}}).match, "exact");
  EXPECT_THAT(refusal([&] {
                launch(0, {"out", twos}, {"small", 1});
              }),
              HasSubstr("'out' has 300 bytes, but needs 1200"));
  EXPECT_THAT(refusal([&] { launch(0, {"out", outs[0] + 4}, {"small", 1}); }), HasSubstr("not aligned"));
  alignas(16) std::array<float, kCount> host{};
  EXPECT_THAT(refusal([&] {
                launch(0, {"out", host.data()}, {"small", 1});
              }),
              HasSubstr("not memory that the device can reach"));
  EXPECT_THAT(refusal([&] {
                launch(0, {"out", outs[0]}, {"job", 1});
              }),
              HasSubstr("made of other arguments"));
  EXPECT_THAT(refusal([&] {
                launch(0, {"out", outs[0]}, {"large", host.data()});
              }),
              HasSubstr("was not given a number"));
  EXPECT_THAT(refusal([&] { launch(0, {"scale", 1}, {"small", 1}); }), HasSubstr("'out' is missing"));

  current.emplace(context);
  for (const size_t stream : {1, 0}) {
    cuda::check(driver.MemcpyDtoHAsync(host.data(), outs[stream], sizeof host, streams[stream]), "reading");
    cuda::check(driver.StreamSynchronize(streams[stream]), "reading");
    EXPECT_THAT(host, testing::Each(2 * 1.5 - 3 + 100 * static_cast<double>(stream + 1) + 7));
  }
}

}  // namespace
}  // namespace tunefarm::test
