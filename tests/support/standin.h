#pragma once

#include "common/text.h"
#include "tests/support/sandbox.h"

namespace tunefarm::test {

// out = 2x. A variant declares its time and power, and DOES what else the test wants.
inline const std::string kTwiceKernel = R"(
extern "C" __global__ void twice(int n, const float* x, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef __CUDA_ARCH__
  if (n < 0) out[0] = MODE;
#else
  standin_take_ms(MS);
  standin_draw_watts(WATTS);
#endif
  if (i >= n) return;
  float value = 2 * x[i];
  // DOES
  out[i] = value;
}
)";

inline const std::string kTwiceToml = R"toml(source = "twice.cu"
[sizes]
n = 1000
[parameters]
MODE = [0]
[defines]
MS = 1
WATTS = 100
[arguments]
n = { type = "int32", value = "n" }
x = { type = "float32", count = "n", access = "read" }
out = { type = "float32", count = "n", access = "write" }
[[launch]]
kernel = "twice"
arguments = ["n", "x", "out"]
block = [128]
global = ["n"]
[verify.reference]
source = "once.cu"
kernel = "reference"
arguments = ["x", "out"]
global = ["n"]
)toml";

// A sandbox whose commands find the stand-in driver of tests/cuda, and the real NVRTC behind it. What they
// measure is no GPU result.
class WithStandIn : public Sandbox {
 protected:
  void SetUp() override {
    TUNEFARM_REQUIRE(std::filesystem::exists(libraries_ / "libcuda.so.1"),
                     "the CUDA toolkit is not installed")
    std::filesystem::create_directory("standin");
    set("STANDIN_DIR", root_ / "standin");
    // In a sandbox, the stand-in needs its settings, its records, and the sources that it builds kernels
    // with.
    set("TUNEFARM_ALLOW_VARIABLE", "STANDIN_*");
    set("TUNEFARM_ALLOW_WRITE", root_ / "standin");
    set("TUNEFARM_ALLOW_READ", TUNEFARM_SOURCE);
    set("LD_LIBRARY_PATH", libraries_);
    set("TUNEFARM_NVRTC", libraries_ / "libnvrtc-spy.so");
    set("TUNEFARM_COMPUTE_SANITIZER", "/nowhere");  // the real one cannot watch the stand-in
    set("TUNEFARM_CACHE_DIR", root_ / "cache");
    write({{"twice.toml", kTwiceToml}, {"twice.cu", kTwiceKernel}, {"once.cu", R"(
__global__ void reference(const float* x, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 2 * x[i];
})"}});
  }

  void TearDown() override {
    EXPECT_THAT(lines_of("violations"), IsEmpty());
    for (const std::string& name : settings_) unsetenv(name.c_str());
  }

  void set(const std::string& name, const std::string& value) {
    setenv(name.c_str(), value.c_str(), 1);
    settings_.push_back(name);
  }

  // Has PoCL's device answer as NVIDIA's OpenCL does for the first card.
  void show_card_to_opencl() {
    set("OPENCL_LAYERS", libraries_.parent_path() / "libopencl_standin.so");
    set("STANDIN_OPENCL", "nvidia");
  }

  static Ending tune_twice(const Words& flags = {}) {
    return run(Words{"tune", "twice.toml", "--strategy", "exhaustive", "--json"} + flags);
  }

  // Of the stand-in's files whose names begin so, the lines that begin so.
  [[nodiscard]] Words lines_of(const std::string& file, const std::string& start = "") const {
    Words lines;
    std::error_code skipped;
    for (const auto& entry : std::filesystem::directory_iterator(root_ / "standin", skipped)) {
      if (!entry.path().filename().string().starts_with(file)) continue;
      const std::string text = read_file(entry, 1 << 28);
      for (const std::string_view line : split(text, '\n')) {
        if (!line.empty() && line.starts_with(start)) lines.emplace_back(line);
      }
    }
    return lines;
  }

  const std::filesystem::path libraries_ =
      std::filesystem::path(TUNEFARM_BINARY).parent_path() / "tests/standin";

 private:
  Words settings_;
};

}  // namespace tunefarm::test
