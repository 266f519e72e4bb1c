#include "common/text.h"
#include "tests/support/sandbox.h"

namespace tunefarm::test {
namespace {

// The library, installed and then moved, with the example application beside it.
class Package : public Sandbox {
 protected:
  Package() {
    setenv("BUILD", std::filesystem::path(TUNEFARM_BINARY).parent_path().c_str(), 1);
    setenv("TUNEFARM_CACHE_DIR", (root_ / "cache").c_str(), 1);
    shell(R"(cmake --install "$BUILD" --component runtime --prefix "$PWD/first" && mv first prefix)");
    std::filesystem::copy(TUNEFARM_SOURCE "/examples/application", "application");
  }

  static std::string shell(const std::string& script, int expected_code = 0) {
    const File log("log", O_WRONLY | O_CREAT | O_TRUNC);
    const int status =
        Child({"bash", {"bash", "-eo", "pipefail", "-c", script}, log.fd(), log.fd()}).wait_for_end();
    std::string output = read_file("log", 1 << 20);
    EXPECT_EQ(describe_exit(status), "exit code " + std::to_string(expected_code)) << script << "\n"
                                                                                   << output;
    return output;
  }
};

TEST_F(Package, ProgramsOutsideTheCheckoutMultiplyWithAnExportedBundle) {
  ASSERT_EQ(run({"tune", "gemm", "--device", "opencl", "--size", "m=64,n=64,k=64", "--budget", "2"}).code, 0);
  ASSERT_EQ(run({"export", "gemm", "-o", "gemm.json"}).code, 0);
  ASSERT_TRUE(eventually([&] { return processes().empty(); }));
  std::filesystem::remove_all("tunefarm");

  shell(R"(cmake -S application -B cpp -G Ninja -DCMAKE_PREFIX_PATH="$PWD/prefix" -DCMAKE_CXX_STANDARD=11 \
             -DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON -DCMAKE_CXX_FLAGS='-Wall -Wextra -Wpedantic -Wshadow -Werror'
           cmake --build cpp)");
  EXPECT_THAT(shell("cpp/multiply gemm.json 64 64 64"), HasSubstr("exact, at a tuned size\n0 of 4096 "));
  EXPECT_THAT(shell("cpp/multiply gemm.json 301 199 67"),
              HasSubstr("exact, at an untuned size\n0 of 59899 "));

  // pkg-config escapes the spaces in the path, and xargs reads that.
  shell(R"sh(export PKG_CONFIG_PATH=$(dirname "$(find "$PWD/prefix" -name tunefarm.pc)")
           pkg-config --cflags --libs tunefarm OpenCL | xargs cc -std=c99 -Wall -Wextra -Wpedantic -Werror \
             -o in_c -Wl,-rpath,"$PKG_CONFIG_PATH/.." application/multiply.c)sh");
  EXPECT_THAT(shell("./in_c gemm.json"), testing::StartsWith("0 of 1961 "));
  EXPECT_THAT(shell("./in_c nowhere.json", 2), HasSubstr("cannot open nowhere.json"));
}

TEST_F(Package, CMakeFindsItForAProjectWithoutCpp) {
  edit("application/CMakeLists.txt", "CXX", "C");
  edit("application/CMakeLists.txt", "multiply.cpp", "multiply.c");
  shell(R"(cmake -S application -B c -G Ninja -DCMAKE_PREFIX_PATH="$PWD/prefix" && cmake --build c)");
  EXPECT_THAT(shell("c/multiply scale.toml", 2), HasSubstr("scale.toml: it is no bundle"));
}

TEST_F(Package, ItNeedsNoServersLibrariesAndOffersOnlyItsInterface) {
  const std::string library = " $(find prefix -name libtunefarm.so.1)";
  const std::string everything = lower_case(shell("ldd" + library) + shell("nm -C" + library));
  EXPECT_THAT(everything, HasSubstr("tunefarm::choose("));
  for (const char* name : {"redis", "zmq", "protobuf"})
    EXPECT_EQ(everything.find(name), std::string::npos) << name;

  EXPECT_EQ(
      shell("nm -Dj --defined-only --without-symbol-versions" + library + " | grep -v TUNEFARM_ | sort"),
      shell(R"(grep -ohP '^\w.* \Ktunefarm_\w+(?=\()' prefix/include/tunefarm/*.h | sort)"));
  EXPECT_EQ(shell("ls prefix/include/*"),
            "runtime.h\nruntime.hpp\nruntime_ask.h\n"
            "runtime_base.h\nruntime_base.hpp\nruntime_binding.h\nruntime_cuda.h\nruntime_cuda.hpp\n");
  // Those for CUDA need neither its headers nor OpenCL's.
  EXPECT_THAT(shell("cc -std=c99 -Wpedantic -Werror -fsyntax-only -H -I prefix/include "
                    "prefix/include/tunefarm/runtime_cuda.h\n"
                    "c++ -std=c++11 -Wpedantic -Werror -fsyntax-only -H -I prefix/include "
                    "prefix/include/tunefarm/runtime_cuda.hpp"),
              AllOf(HasSubstr("runtime_base.hpp"), Not(HasSubstr("CL/"))));
}

}  // namespace
}  // namespace tunefarm::test
