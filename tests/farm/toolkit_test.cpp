// Which NVRTC, headers and architecture are taken, among made-up installations. tests/nvrtc_releases has real
// ones.
#include "backends/cuda/nvrtc.h"
#include "backends/cuda/unit.h"
#include "backends/driver_needs.h"
#include "tests/support/sandbox.h"

namespace tunefarm::test {
namespace {

class Toolkits : public Sandbox {
 protected:
  using Path = std::filesystem::path;

  Toolkits() {
    for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV", "TUNEFARM_NVRTC"}) {
      const char* value = std::getenv(name);
      saved_[name] = value != nullptr ? std::optional<std::string>(value) : std::nullopt;
      unsetenv(name);
    }
  }
  ~Toolkits() override {
    for (const auto& [name, value] : saved_)
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }

  static void install(const Path& file, const std::string& text = "") {
    std::filesystem::create_directories(file.parent_path());
    replace_file(file, text);
  }
  static void install_runtime(const Path& include, int version) {
    install(include / "cuda_fp16.h");
    install(include / "cuda_runtime_api.h", fmt::format("#define CUDART_VERSION  {}\n", version));
  }
  static void install_headers(const Path& include, int version) {
    install_runtime(include, version);
    install(include / "crt/mma.h");
    install(include / "cuda/std/limits");
  }

  // Builds a library that answers as NVRTC 12.MINOR. It knows the architectures of 12.8, and sm_29, which no
  // real one does.
  static Path install_nvrtc(const Path& folder, int minor) {
    std::string source = R"(
const int known[] = {29, 80, 86, 87, 90, 100, 101, 120};
int nvrtcVersion(int* major, int* minor) { *major = 12; *minor = MINOR; return 0; }
int nvrtcGetNumSupportedArchs(int* count) { *count = 8; return 0; }
int nvrtcGetSupportedArchs(int* all) { for (int i = 0; i < 8; ++i) all[i] = known[i]; return 0; }
)";
    for (const char* call : {"GetErrorString", "CreateProgram", "DestroyProgram", "AddNameExpression",
                             "GetLoweredName", "CompileProgram", "GetProgramLogSize", "GetProgramLog",
                             "GetPTXSize", "GetPTX", "GetCUBINSize", "GetCUBIN"})
      source += fmt::format("void nvrtc{}(void) {{}}\n", call);
    install(folder / "nvrtc.c", source);
    Path library = folder / "libnvrtc.so.12";
    EXPECT_EQ(Child({"cc",
                     {"cc", "-shared", "-fPIC", fmt::format("-DMINOR={}", minor), "-o", library,
                      folder / "nvrtc.c"}})
                  .wait_for_end(),
              0);
    return library;
  }

  // Passes over the machine's own NVRTC, by asking for an architecture that only the made-up ones know.
  static cuda::Nvrtc made_up_nvrtc() { return cuda::Nvrtc::find({.capability = 29}); }

  const Path wheels_ = root_ / "venv/lib/python3.12/site-packages/nvidia";

 private:
  std::map<std::string, std::optional<std::string>> saved_;
};

TEST_F(Toolkits, TheWheelsOfAnEnvironmentAreFoundAndMayBeReadInASandbox) {
  const Path library = install_nvrtc(wheels_ / "cuda_nvrtc/lib", 7);
  install_runtime(wheels_ / "cuda_runtime/include", 12070);
  setenv("VIRTUAL_ENV", (root_ / "venv").c_str(), 1);
  EXPECT_EQ(made_up_nvrtc().file, library);
  EXPECT_THAT(made_up_nvrtc().headers.missing_wheels,
              ElementsAre("nvidia-cuda-nvcc-cu12", "nvidia-cuda-cccl-cu12"));

  install(wheels_ / "cuda_nvcc/include/crt/mma.h");
  install(wheels_ / "cuda_cccl/include/cuda/std/limits");
  const cuda::ToolkitHeaders headers = made_up_nvrtc().headers;
  EXPECT_THAT(headers.missing_wheels, IsEmpty());
  EXPECT_THAT(driver_files(),
              AllOf(testing::IsSupersetOf(headers.folders), testing::Contains(library.parent_path())));
}

TEST_F(Toolkits, GapsAreFilledOnlyFromAToolkitOfTheSameRelease) {
  setenv("TUNEFARM_NVRTC", install_nvrtc(wheels_ / "cuda_nvrtc/lib", 7).c_str(), 1);
  setenv("CUDA_HOME", (root_ / "toolkit").c_str(), 1);
  install_headers(root_ / "toolkit/include", 13000);
  EXPECT_THAT(made_up_nvrtc().headers.folders, Not(testing::Contains(root_ / "toolkit/include")));
  install_headers(root_ / "toolkit/include", 12040);
  EXPECT_THAT(made_up_nvrtc().headers.folders, ElementsAre(root_ / "toolkit/include"));

  install_runtime(wheels_ / "cuda_runtime/include", 12070);
  EXPECT_THAT(made_up_nvrtc().headers.folders, ElementsAre(wheels_ / "cuda_runtime/include"));
  install_headers(root_ / "toolkit/include", 12070);
  EXPECT_THAT(made_up_nvrtc().headers.folders,
              ElementsAre(wheels_ / "cuda_runtime/include", root_ / "toolkit/include"));
}

TEST_F(Toolkits, AnNvrtcWithAllItsHeadersComesBeforeOneWithSome) {
  const Path partial = install_nvrtc(root_ / "first/lib", 7);
  install_runtime(root_ / "first/include", 12070);
  const Path whole = install_nvrtc(root_ / "second/lib", 4);
  install_runtime(root_ / "second/include", 12040);
  setenv("CUDA_HOME", (root_ / "first").c_str(), 1);
  setenv("CUDA_PATH", (root_ / "second").c_str(), 1);
  EXPECT_EQ(made_up_nvrtc().file, partial);
  install_headers(root_ / "second/include", 12040);
  EXPECT_EQ(made_up_nvrtc().file, whole);
}

TEST_F(Toolkits, ALinkToCondasNvrtcLeadsToItsHeaders) {
  const Path target = root_ / "conda/targets/x86_64-linux";
  install_headers(target / "include", 12040);
  std::filesystem::create_symlink(install_nvrtc(target / "lib", 4), "libnvrtc.so.12");
  setenv("TUNEFARM_NVRTC", (root_ / "libnvrtc.so.12").c_str(), 1);
  EXPECT_THAT(made_up_nvrtc().headers.folders, ElementsAre(target / "include"));
  EXPECT_THAT(driver_files(), testing::IsSupersetOf({target / "include", target / "lib"}));
}

TEST_F(Toolkits, OnlyATegraGetsATegrasCode) {
  setenv("TUNEFARM_NVRTC", install_nvrtc(root_ / "lib", 8).c_str(), 1);
  const std::map<int, std::string> expected{{87, "sm_87"},    {89, "sm_86"},   {90, "sm_90a"},
                                            {101, "sm_101a"}, {103, "sm_100"}, {121, "sm_120"}};
  for (const auto& [capability, architecture] : expected)
    EXPECT_EQ(cuda::Nvrtc::find({capability}).architecture, architecture);
  EXPECT_THAT(run({"check", "gemm", "--arch", "sm_110f"}).err, HasSubstr("sm_110, which needs NVRTC 13"));
}

TEST(HostHeaders, ForAnOldLibcuxxTheyHaveNoneOfItsNames) {
  for (const char* name : {"climits", "cstddef", "limits", "type_traits"})
    EXPECT_FALSE(cuda::renamed_host_headers().contains(name));
  EXPECT_EQ(cuda::renamed_host_headers().at("CLIMITS"), cuda::host_headers().at("climits"));
  EXPECT_EQ(cuda::with_renamed_includes(
                "#include <climits>\n#include <cuda/std/limits>\n#include <math.h>\nf<array>();"),
            "#include <CLIMITS>\n#include <cuda/std/limits>\n#include <math.h>\nf<array>();");
}

}  // namespace
}  // namespace tunefarm::test
