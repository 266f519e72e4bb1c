// What `init` makes of a kernel's source.
#include "kernels/starter/starter.h"

#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

// The problem that it writes must load.
Problem started_from(const std::string& file, const std::string& code) {
  ProblemFiles files("", "start.toml");
  files.add(file, code);
  const starter::Reading reading = starter::read_kernels(read_source(files, file, {}, {}));
  files.add("start.toml", starter::starter_for(reading, std::nullopt, file, {file}).text);
  return load_problem(files);
}

std::string parameters_of(const Problem& problem) {
  std::string text;
  for (const auto& [name, values] : problem.parameters) text += name + "=" + values.text() + " ";
  return text;
}

std::string arguments_of(const Problem& problem) {
  constexpr std::array kAccesses{"scalar", "read", "write", "readwrite", "scratch", "local"};
  std::string text;
  for (const Argument& each : problem.arguments) {
    text +=
        fmt::format("{} {} {}{}; ", kAccesses.at(static_cast<size_t>(each.access)), traits_of(each.type).name,
                    each.name, each.access == Access::kScalar ? "" : "[" + each.count.text() + "]");
  }
  return text;
}

TEST(Starter, FindsUndefinedMacrosAndNothingElse) {
  const Problem problem = started_from("k.cl", R"(
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#ifndef UNROLL
#define UNROLL 4
#endif
#define FIXED 3  // COMMENTED
#define AT(I, J) ((I) * width + (J) + PAD)
typedef double real;
enum { RED, GREEN };
__kernel __attribute__((reqd_work_group_size(block_x, block_y, 1)))
void k(const unsigned int height, int width, real scale, __global const real* restrict A, __global float4* B,
       __local int* spare) {
  const int X = get_global_id(0), Y = get_global_id(1);
  float sum, other[UNROLL];
#if USE_LOCAL
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
#ifdef )
#endif
#ifdef DEBUG
  printf("NOT A MACRO\n");
#endif
  B[AT(Y, X)].x = A[X * FIXED] * M_PI_F + GREEN + FLT_MAX + sum + other[0];
})");
  EXPECT_EQ(parameters_of(problem),
            "USE_LOCAL=[0, 1] PAD=[0, 1] block_x=[4, 8, 16, 32] block_y=[4, 8, 16, 32] UNROLL=[4, 1, 2, 8] ");
  EXPECT_EQ(arguments_of(problem),
            "scalar uint32 height; scalar int32 width; scalar float64 scale; read float64 A[width * height]; "
            "readwrite float32 B[width * height * 4]; local int32 spare[block_x * block_y]; ");
  EXPECT_EQ(problem.reference_launches()[0].kernel, "k");
}

TEST(Starter, ReadsCudaTemplatesAndFindsTheReference) {
  const Problem problem = started_from("k.cu", R"(
__global__ void naive(size_t n, float* y) { y[blockIdx.x] = n; }
template <typename T, int PER_THREAD>
__global__ void __launch_bounds__(BLOCK) fill(size_t n, const T* __restrict__ x, T* y) {
  for (int j = 0; j < PER_THREAD; ++j) y[threadIdx.x] = static_cast<T>(x[j]);
})");
  EXPECT_EQ(parameters_of(problem), "BLOCK=[32, 64, 128, 256] TUNED_PER_THREAD=[1, 2, 4, 8] ");
  EXPECT_EQ(arguments_of(problem), "scalar uint64 n; read float32 x[n]; readwrite float32 y[n]; ");
  EXPECT_EQ(problem.launches()[0].kernel, "fill<float, TUNED_PER_THREAD>");
  EXPECT_EQ(problem.launches()[0].extent.at(0).text(), "ceil_div(n, TUNED_PER_THREAD)");
  EXPECT_EQ(problem.reference_launches()[0].kernel, "naive");
}

TEST(Starter, HeedsTheRequiredGroupAndLeavesOtherCodeAlone) {
  const Problem tiled = started_from("k.cl", R"(
#define ROW get_global_id(1)
#define SIDE 4
__kernel __attribute__((reqd_work_group_size(M_TILE, SIDE, 1))) void k(int n, float dt, __global float* c) { c[ROW] = M_PI; }
__kernel void other(__global float* c) { c[0] = ELSEWHERE; })");
  EXPECT_EQ(parameters_of(tiled), "M_TILE=[4, 8, 16, 32] ELSEWHERE=[1] ");
  EXPECT_EQ(tiled.kernel()->launches.at(0).local.at(1).text(), "4");
  EXPECT_TRUE(tiled.arguments.at(1).is_required);

  const Problem hosted = started_from("k.cu", R"(
template <typename T> __global__ void k(int n, T a, T* y) { for (int j = 0; j < n; ++j) y[j] = a; }
int main() { return cudaDeviceSynchronize() == cudaSuccess ? 0 : EXIT_FAILURE; })");
  EXPECT_EQ(parameters_of(hosted), "GROUP=[32, 64, 128, 256] ");
  EXPECT_EQ(hosted.main_size.at("n"), 4096);
}

TEST(Starter, GivesEachRealScalarItsOwnValueInsideTheInputsRange) {
  for (const size_t count : {1, 2, 3, 40}) {
    std::string formals;
    for (size_t each = 0; each < count; ++each) formals += fmt::format("float a{}, ", each);
    const Problem problem = started_from("k.cl", "__kernel void k(" + formals + "__global float* y) {}");
    double previous = 0;
    for (size_t each = 0; each < count; ++each) {
      const double value = problem.arguments.at(each).low.number({});
      EXPECT_THAT(value, AllOf(testing::Gt(previous), testing::Lt(problem.arguments.back().high.number({}))));
      previous = value;
    }
  }
}

TEST(Starter, EveryBeginningOfAKernelGivesAProblemOrAMessage) {
  const std::string code =
      "#if defined(A)\n#define B(x) x\n#endif\ntemplate <int N = 2> __kernel void k(__global int* p, "
      "int n) { enum { Q }; p[get_global_id(1)] = N; }";
  size_t problems = 0;
  for (size_t length = 0; length <= code.size(); ++length) {
    try {
      problems += started_from("k.cu", code.substr(0, length)).kernel()->launches.size();
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), HasSubstr("k.cu"));
    }
  }
  EXPECT_GT(problems, 0);
}

}  // namespace
}  // namespace tunefarm::test
