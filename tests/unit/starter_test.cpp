// What `init` makes of a kernel's source.
#include "kernels/starter/starter.h"

#include <fmt/format.h>

#include "problem/source.h"
#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

// The problem that it writes must load.
Problem started_from(const std::string& file, const std::string& code) {
  ProblemFiles files("", "start.toml");
  files.add(file, code);
  const starter::Guesses guesses =
      starter::guess_from(read_source(files, file, {}, {}).text, std::nullopt, {file});
  files.add("start.toml", starter::problem_file_of(guesses, file));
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

// Returns the launch as "local / global", with an entry for each axis.
std::string grid_of(const Problem& problem) {
  std::string text;
  const Launch& launch = problem.launches()[0];
  for (size_t axis = 0; axis < launch.extent.size(); ++axis)
    text += fmt::format("{} / {}; ", launch.local.at(axis).text(), launch.extent[axis].text());
  return text;
}

TEST(Starter, FindsUndefinedMacrosAndNothingElse) {
  const Problem problem = started_from("k.cl", R"(
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#ifndef UNROLL
#define UNROLL 4
#endif
#define FIXED 3  // COMMENTED
#define AT(I, J) ((I) * width + (J))
#define UNUSED NEVER_EXPANDED
typedef double real;
enum { RED, GREEN };
__kernel __attribute__((reqd_work_group_size(block_x, block_y, 1)))
void k(const unsigned int height, int width, real scale, __global const real* restrict A, __global float4* B,
       __local int* spare) {
  const int X = get_global_id(0), Y = get_global_id(1);
  float sum = 0, OTHER[UNROLL];
  struct { int FIELD; } PAIR, (*const LINK)[2] = 0;
#if 0
  sum = DEAD;
#endif
#ifdef )
#endif
#ifdef DEBUG
  printf("NOT A MACRO\n", ONLY_IN_DEBUG);
#endif
  B[AT(Y, X)].x = A[X * FIXED] * M_PI_F + GREEN + FLT_MAX + sum + OTHER[0] + sizeof PAIR + (LINK == 0);
})");
  EXPECT_EQ(parameters_of(problem), "block_x=[4, 8, 16, 32] block_y=[4, 8, 16, 32] UNROLL=[4, 1, 2, 8] ");
  EXPECT_EQ(arguments_of(problem),
            "scalar uint32 height; scalar int32 width; scalar float64 scale; read float64 A[width * 3]; "
            "write float32 B[height * width * 4]; local int32 spare[block_x * block_y]; ");
  EXPECT_EQ(problem.reference_launches()[0].kernel, "k");
}

TEST(Starter, GivesSwitchesBothValuesAndFindsTheWorkGroupInAnotherBranch) {
  const Problem problem = started_from("k.cl", R"(
__kernel void k(int n, __global const float* x, __global float* out) {
  union { uint bits; float real; } value;
#if LOCAL_MEM == 0
  value.real = x[get_global_id(0)];
#else
  __local float staged[WORK_GROUP_SIZE_X];
  staged[get_local_id(0)] = x[get_global_id(0)];
  value.real = staged[get_local_id(0)];
#endif
  out[get_global_id(0)] = USE_MULTIPLY ? value.real * 0.5f : value.real / 2;
})");
  EXPECT_EQ(parameters_of(problem),
            "LOCAL_MEM=[0, 1] USE_MULTIPLY=[0, 1] WORK_GROUP_SIZE_X=[32, 64, 128, 256] ");
  EXPECT_EQ(grid_of(problem), "WORK_GROUP_SIZE_X / n; ");
}

TEST(Starter, LeavesOutValuesThatCannotCompileOrChangeTheArguments) {
  const Problem problem = started_from("k.cl", R"(
#ifndef PRECISION
#define PRECISION 32
#endif
#if PRECISION == 32
typedef float real;
#elif PRECISION == 64
typedef double real;
#endif
#if MODE != 2 && MODE != 3
#error no such mode
#endif
#ifdef WITH_KERNELS
__kernel void k(__global real* y, __global const DATA* x) {
#if MODE == 3
  y[get_global_id(0)] = x[0];
#endif
}
#endif)");
  EXPECT_EQ(parameters_of(problem),
            "MODE=[3, 2] PRECISION=[32] DATA=['float'] WITH_KERNELS=[1] GROUP=[32, 64, 128, 256] ");
}

TEST(Starter, FillsInUndefinedQualifiers) {
  const Problem problem = started_from(
      "k.cl", "__kernel void k(SPACE const float* RESTRICT x, __global float* y) { y[0] = x[1]; }");
  EXPECT_EQ(parameters_of(problem), "SPACE=['__global'] RESTRICT=[''] ");
  EXPECT_EQ(arguments_of(problem), "read float32 x[2]; write float32 y[1]; ");
}

TEST(Starter, FollowsIndicesThroughTilesPointersAndCalls) {
  const Problem problem = started_from("k.cl", R"(
float at(__global const float* matrix, int row, int column, int length) { return matrix[row * length + column]; }
__kernel void k(int M, int N, int K, __global float* A, __global const float* B, __global float* C) {
  __local float tile[TS][TS];
  const int x = get_local_id(0), y = get_local_id(1);
  const int column = TS * get_group_id(0) + x, row = TS * get_group_id(1) + y;
  float sum = 0;
  B += column;
  for (int k = 0; k < K; ++k, B += N) sum += at(A, row, k, K) * *B;
  if (row < M && column < N) C[row * N + column] = sum;
})");
  EXPECT_EQ(arguments_of(problem),
            "scalar int32 M; scalar int32 N; scalar int32 K; read float32 A[K * M]; read float32 B[K * N]; "
            "write float32 C[M * N]; ");
  EXPECT_EQ(grid_of(problem), "TS / N; TS / M; ");
  EXPECT_EQ(problem.main_size.at("K"), 256);
}

TEST(Starter, TakesOffsetsAndStridesForNoSizes) {
  const Problem problem = started_from("k.cl", R"(
__kernel void k(int rows, int columns, int skip, int pitch, int y_inc, __global const uchar4* x, __global float* y) {
  for (int row = get_global_id(0); row < rows; row += get_global_size(0)) {
    for (int j = 0; j < columns; ++j) y[row * y_inc] += x[skip + row * pitch + j].w;
  }
})");
  EXPECT_THAT(problem.main_size, ElementsAre(testing::Key("columns"), testing::Key("rows")));
  std::vector<std::string> values;
  for (size_t index = 2; index < 5; ++index) values.push_back(problem.arguments.at(index).low.text());
  EXPECT_THAT(values, ElementsAre("0", "columns", "1"));
  EXPECT_THAT(arguments_of(problem),
              HasSubstr("read uint8 x[columns * rows * 4]; readwrite float32 y[rows]"));
}

TEST(Starter, TellsMacrosForSizesFromThoseToTune) {
  const Problem problem = started_from("k.cl", R"(
#ifndef TILE
#define TILE 16
#endif
__kernel void k(__global const float* x, __global float* y) {
  for (int row = 0; row < ROWS; ++row) {
    const int i = get_group_id(0) * TILE + get_local_id(0), j = get_global_id(1) * ROWS + row;
    if (i < WIDTH && j < HEIGHT) y[j * WIDTH + i] = x[j * WIDTH + i];
  }
})");
  EXPECT_EQ(parameters_of(problem), "ROWS=[1, 2, 4, 8] TILE=[16, 4, 8, 32] GROUP_Y=[4, 8, 16, 32] ");
  EXPECT_THAT(problem.main_size, ElementsAre(testing::Key("HEIGHT"), testing::Key("WIDTH")));
  EXPECT_EQ(grid_of(problem), "TILE / WIDTH; GROUP_Y / ceil_div(HEIGHT, ROWS); ");
}

TEST(Starter, KeepsOneWorkGroupSizeWhereEachGroupGivesOneResult) {
  const Problem problem = started_from("k.cu", R"(
__constant__ float weights[8];
__global__ void sums(int n, const float* x, float* y) {
  extern __shared__ double parts[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  parts[threadIdx.x] = i < n ? x[i] * weights[i % 8] : 0;
  y[blockIdx.x] = parts[0];
})");
  EXPECT_EQ(parameters_of(problem), "GROUP=[32] ");
  EXPECT_THAT(arguments_of(problem),
              HasSubstr("write float32 y[ceil_div(n, 32)]; read float32 weights[8]; "));
  EXPECT_EQ(problem.launches()[0].constants.at(0).first, "weights");
}

TEST(Starter, ReadsCudaTemplatesAndFindsTheReference) {
  const Problem problem = started_from("k.cu", R"(
__global__ void naive(size_t n, float* y) { y[blockIdx.x] = n; }
namespace lib {
template <typename T, int PER_THREAD>
__global__ void __launch_bounds__(LIMIT) fill(size_t n, const T* __restrict__ x, T* y) {
  const size_t first = (blockIdx.x * blockDim.x + threadIdx.x) * PER_THREAD;
  for (int j = 0; j < PER_THREAD; ++j) y[first + j] = static_cast<T>(x[first + j]);
}
}
int main() { return cudaDeviceSynchronize() == ALL_WELL ? 0 : EXIT_FAILURE; })");
  EXPECT_EQ(parameters_of(problem), "LIMIT=[32, 64, 128, 256] TUNED_PER_THREAD=[1, 2, 4, 8] ");
  EXPECT_EQ(arguments_of(problem), "scalar uint64 n; read float32 x[n]; write float32 y[n]; ");
  EXPECT_EQ(problem.launches()[0].kernel, "lib::fill<float, TUNED_PER_THREAD>");
  EXPECT_EQ(grid_of(problem), "LIMIT / ceil_div(n, TUNED_PER_THREAD); ");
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
}

TEST(Starter, GivesTheSameFileWithAByteOrderMarkAndCarriageReturns) {
  const std::string code =
      "#ifndef TILE\n#define TILE \\\n 8\n#endif\n__kernel void k(__global int* p) { p[0] = TILE; }\n";
  std::string saved = "\xEF\xBB\xBF";
  for (const char letter : code) saved += letter == '\n' ? "\r\n" : std::string(1, letter);
  EXPECT_EQ(parameters_of(started_from("k.cl", code)), "TILE=[8, 2, 4, 16] ");
  EXPECT_EQ(parameters_of(started_from("k.cl", saved)), "TILE=[8, 2, 4, 16] ");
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
      "#if defined(A)\n#define B(x) x\n#endif\ntemplate <int N = 2> __global__ void k(int* p, int n) { enum "
      "{ Q }; "
      "for (int i = threadIdx.y; i < n; i += 2) p[i / N] = n ? (float)p[0] : min(i, 1); }";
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

TEST(Starter, EndsOnWhatIsNestedOrExpandsWithoutEnd) {
  std::string doubling = "#define PASTE(a) a##a\n#define M0(a) PASTE(a)\n";
  for (int level = 1; level < 60; ++level)
    doubling += fmt::format("#define M{}(a) M{}(PASTE_LATER(a))\n", level, level - 1);
  doubling += "#define PASTE_LATER(a) PASTE(a)\n__kernel void k(__global int* p) { p[0] = M59(x); }";

  EXPECT_THAT([&] { started_from("k.cl", doubling); },
              testing::ThrowsMessage<InputError>(AllOf(HasSubstr("k.cl"), HasSubstr("too deeply nested"))));

  const std::string nested = "__kernel void k(__global int* p) { p[0] = " + std::string(100'000, '(');
  EXPECT_EQ(started_from("k.cl", nested).launches().size(), 1);
}

}  // namespace
}  // namespace tunefarm::test
