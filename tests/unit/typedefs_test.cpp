// What the typedefs of an OpenCL source are found to stand for.
#include "backends/opencl/typedefs.h"

#include <fmt/format.h>

#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

// Returns the element types that `real` may be, separated by spaces.
std::string meanings_of_real(const std::string& code, const std::string& macros = "",
                             const std::string& options = "") {
  const Source source{code};
  const Plan plan{.source = &source, .macros = macros, .options = options};
  std::string names;
  for (const ElementTraits* element : opencl::Typedefs(plan).elements_of("real*"))
    names += (names.empty() ? "" : " ") + std::string(element->name);
  return names;
}

TEST(Typedefs, FollowChainsMacrosAndVectors) {
  const std::map<std::string, std::string> cases{
      {"typedef float real;", "float32"},
      {"typedef double a; typedef const a b;\ntypedef b\nreal;", "float64"},
      {"typedef unsigned short int other, real;", "uint16"},
      {"typedef unsigned real;", "uint32"},
      {"typedef __global const half* real;", "half"},
      {"typedef float16 real;", "float32"},
      {"typedef double float64; typedef float64 real;", "float64"},
      {"typedef float real __attribute__((ext_vector_type(4)));", "float32"},
      {"#define T double\n#define U T\ntypedef U real;\n#undef T\n#define T float", "float64"},
      {"#define GLUE(a, b) a##b\n#define VECTOR(t, n) GLUE(t, n)\n#define W 4\ntypedef VECTOR(long,\nW) "
       "real;",
       "int64"},
      {"#define DECLARE(type) typedef type real;\nDECLARE(uchar)", "uint8"},
      {"#ifndef _TYPES_H_\n#define T int\n#endif\ntypedef T real; // typedef float real;", "int32"},
      {"#define real real\ntypedef float real;", "float32"}};
  for (const auto& [code, meaning] : cases) EXPECT_EQ(meanings_of_real(code), meaning) << code;
}

TEST(Typedefs, TakeTheBranchThatParametersAndOptionsChoose) {
  const std::string code = R"(
#ifndef BYTES
#define BYTES 4
#endif
#if defined(WHOLE) && !OFF
typedef int real;
#elif BYTES * 8 == 64
typedef double real;
#else
typedef float real;
#endif)";
  EXPECT_EQ(meanings_of_real(code), "float32");
  EXPECT_EQ(meanings_of_real(code, "#define BYTES 8\n"), "float64");
  EXPECT_EQ(meanings_of_real(code, "", "-cl-mad-enable -DBYTES=8"), "float64");
  EXPECT_EQ(meanings_of_real(code, "", "-D WHOLE"), "int32");
  EXPECT_EQ(meanings_of_real(code, "#define OFF 1\n", "-D WHOLE"), "float32");
}

TEST(Typedefs, NeverGuess) {
  const std::string either = "\ntypedef double real;\n#else\ntypedef float real;\n#endif";
  for (const char* condition :
       {"#ifdef cl_khr_fp64", "#if __OPENCL_VERSION__ >= 120", "#if 1 << 2", "#if 1 / 0"})
    EXPECT_EQ(meanings_of_real(condition + either), "float64 float32") << condition;

  std::string doubling = "#define M0 x\n";
  for (int level = 1; level <= 60; ++level)
    doubling += fmt::format("#define M{0} M{1} M{1}\n", level, level - 1);
  for (const std::string& code : std::vector<std::string>{
           "typedef struct { float real; } pair; typedef pair real;",
           "#ifdef __NV__\ntypedef float real;\n#else\ntypedef struct { int a; } real;\n#endif",
           "#define T float\n#ifdef cl_khr_fp64\n#undef T\n#define T double\n#endif\ntypedef T real;",
           "#include <vendor.h>\ntypedef float real;", doubling + "M60; typedef float real;",
           "#endif\n#else\n#define F(\n#if defined\ntypedef ; typedef"})
    EXPECT_EQ(meanings_of_real(code), "") << code;
}

}  // namespace
}  // namespace tunefarm::test
