// Runs the kernels of this folder, which check the stand-in's PTX instructions or misuse them.
#include <cuda.h>
#include <gmock/gmock.h>
#include <nvrtc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <filesystem>
#include <map>
#include <numeric>

#include "tests/cuda/folder.h"

namespace standin::checks {
namespace {

using testing::HasSubstr;

const std::string& compiled(const std::string& file) {
  static std::map<std::string, std::string> cubins;
  std::string& cubin = cubins[file];
  if (!cubin.empty()) return cubin;
  const std::string folder = STANDIN_SOURCE "/tests/cuda/checks";
  // For its cache NVRTC would call cuInit, after which no child could use the driver.
  const std::array options{"-arch=sm_90a", "--no-cache", "-I" STANDIN_CUDA_INCLUDE,
                           "-I" STANDIN_SOURCE "/tests/cuda/checks"};
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, read_file(folder + "/" + file).c_str(), file.c_str(), 0, nullptr, nullptr);
  size_t bytes = 0;
  if (nvrtcCompileProgram(program, options.size(), options.data()) != NVRTC_SUCCESS) {
    nvrtcGetProgramLogSize(program, &bytes);
    std::string log(bytes, '\0');
    nvrtcGetProgramLog(program, log.data());
    throw std::runtime_error(log);
  }
  nvrtcGetCUBINSize(program, &bytes);
  cubin.resize(bytes);
  nvrtcGetCUBIN(program, cubin.data());
  nvrtcDestroyProgram(&program);
  return cubin;
}

struct Kernel {
  const char* file;
  const char* name;
  unsigned threads;
  unsigned blocks = 1;
};

// A kernel takes as many as it needs of a number, a tensor whose values are their places, and that tensor's
// map.
CUresult run_in_this_process(const std::string& cubin, const Kernel& kernel, int number) {
  CUcontext context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  std::array<float, 2048> values{};
  std::iota(values.begin(), values.end(), 0.0F);
  CUdeviceptr tensor = 0;
  cuMemAlloc(&tensor, sizeof values);
  cuMemcpyHtoD(tensor, values.data(), sizeof values);
  const std::array<cuuint64_t, 3> sizes{22, 10, 3};
  const std::array<cuuint64_t, 2> strides{24 * sizeof(float), 240 * sizeof(float)};
  const std::array<cuuint32_t, 3> box{16, 8, 2};
  const std::array<cuuint32_t, 3> steps{1, 1, 1};
  CUtensorMap map{};
  cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 3, std::bit_cast<void*>(tensor), sizes.data(),
                         strides.data(), box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                         CU_TENSOR_MAP_SWIZZLE_64B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                         CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  cuModuleLoadData(&module, cubin.data());
  cuModuleGetFunction(&function, module, kernel.name);
  std::array<void*, 3> parameters{&number, &tensor, &map};
  const CUresult launched = cuLaunchKernel(function, kernel.blocks, 1, 1, kernel.threads, 1, 1, 0, nullptr,
                                           parameters.data(), nullptr);
  return launched == CUDA_SUCCESS ? cuCtxSynchronize() : launched;
}

class Ptx : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    std::string folder = std::filesystem::temp_directory_path() / "standin-XXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    setenv("STANDIN_DIR", folder.c_str(), 1);
    setenv("STANDIN_DEVICES", "9.0", 1);
  }
  static void TearDownTestSuite() { std::filesystem::remove_all(setting("STANDIN_DIR")); }

  // A fault lasts as long as its process, so each kernel gets its own. It returns the result's name and the
  // violations.
  std::string outcome_of(const Kernel& kernel, int number = 0) {
    const std::string& cubin = compiled(kernel.file);
    write_file(in_folder("violations"), "");
    write_file(in_folder("result"), "a crash");
    const pid_t child = fork();
    if (child == 0) {
      const char* name = "";
      cuGetErrorName(run_in_this_process(cubin, kernel, number), &name);
      write_file(in_folder("result"), name);
      _exit(0);
    }
    waitpid(child, nullptr, 0);
    journal_ = read_file(in_folder(text("journal-", child)));
    const std::string violations = read_file(in_folder("violations"));
    return read_file(in_folder("result")) + (violations.empty() ? "" : " " + violations);
  }

  // The kernel is right as it is, and its mistakes from 1 on show as given.
  void expect_caught(const Kernel& kernel, std::initializer_list<const char*> evidence) {
    EXPECT_EQ(outcome_of(kernel), "CUDA_SUCCESS");
    int mistake = 0;
    for (const char* words : evidence)
      EXPECT_THAT(outcome_of(kernel, ++mistake), HasSubstr(words)) << mistake;
  }

  std::string journal_;
};

constexpr const char* kWrongValue = "CUDA_ERROR_ASSERT";

TEST_F(Ptx, WarpsComputeAsTheManualSays) {
  for (const char* name : {"floats", "doubles", "rounding", "conversions", "moves"})
    EXPECT_EQ(outcome_of({"warps.cu", name, 32}), "CUDA_SUCCESS") << name;
}

TEST_F(Ptx, MatrixLoadsCountTheirBankConflicts) {
  const Kernel matrices{"warps.cu", "matrices", 32};
  EXPECT_EQ(outcome_of(matrices, 72), "CUDA_SUCCESS");
  EXPECT_THAT(journal_, HasSubstr("banks matrices ldmatrix=10/10 stmatrix=2/2\n"));
  EXPECT_EQ(outcome_of(matrices, 64), "CUDA_SUCCESS");
  EXPECT_THAT(journal_, HasSubstr("banks matrices ldmatrix=80/10 stmatrix=16/2\n"));
  EXPECT_THAT(outcome_of(matrices, 12), HasSubstr("not aligned to 16 bytes"));
}

TEST_F(Ptx, CopiesNeedTheirWaitsAndBarriers) {
  const Kernel copies{"warps.cu", "copies", 64};
  expect_caught(copies, {kWrongValue, kWrongValue, kWrongValue, "outside shared memory",
                         "not aligned to 16 bytes", "written while a cp.async to it was under way"});
  outcome_of(copies);
  EXPECT_THAT(journal_, HasSubstr(" cp.async=40/40\n"));
}

TEST_F(Ptx, WhatIsNotEmulatedNamesItself) {
  expect_caught({"warps.cu", "refusals", 64}, {"brev.b32: the stand-in lacks this instruction",
                                               "add.sat.s32: the stand-in lacks the modifier .sat",
                                               "a deadlock; 64 threads of block 0,0,0 wait at bar.sync"});
}

TEST_F(Ptx, WarpgroupsMultiplyFromEveryLayout) {
  expect_caught({"warpgroups.cu", "products", 128},
                {"without fence.proxy.async", "no wgmma.fence", "written while a wgmma could still read it",
                 kWrongValue});
}

TEST_F(Ptx, BoxesArePaddedAndClipped) {
  expect_caught(
      {"warpgroups.cu", "boxes", 256},
      {"a deadlock; 256 threads of block 0,0,0 wait at mbarrier.try_wait", "not aligned to 128 bytes",
       "begins at element 13", kWrongValue, "without fence.proxy.async",
       "written while a TMA store could still read it", kWrongValue, "ends before a TMA store has read"});
}

TEST_F(Ptx, AClustersBlocksRunTogether) {
  expect_caught({"warpgroups.cu", "clusters", 32, 4}, {"has ended"});
}

TEST_F(Ptx, WarpgroupsShareTheBlocksRegisters) {
  expect_caught({"warpgroups.cu", "registers", 384}, {"128 threads of block 0,0,0 wait at setmaxnreg.inc"});
}

}  // namespace
}  // namespace standin::checks
