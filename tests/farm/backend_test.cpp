// The program with the back end of tests/backend linked in, and nothing else changed.
#include "tests/support/stocked.h"

namespace tunefarm::test {
namespace {

class ThirdBackend : public Stocked {
 protected:
  ThirdBackend() {
    Command::program = TUNEFARM_BINARY_WITH_BACKEND;
    write({{"twice.c", R"(#if MODE == 3
#error this one does not compile
#endif
const int steps = 7 + MODE;
void twice(long item, void** arguments) {
  for (volatile int step = 0; step < (MODE == 0 ? 2000 : MODE == 1 ? 20 : 0); ++step) {}
  ((float*)arguments[1])[item] = (MODE == 2 ? 3 : 2) * ((const float*)arguments[0])[item];
}
void reference(long item, void** arguments) {
  ((float*)arguments[1])[item] = 2 * ((const float*)arguments[0])[item];
}
)"},
           {"twice.toml", R"(source = "twice.c"
[sizes]
n = 1000
[parameters]
MODE = [0, 1, 2, 3]
[arguments]
x = { type = "float32", count = "n", access = "read" }
out = { type = "float32", count = "n", access = "write" }
[[launch]]
kernel = "twice"
arguments = ["x", "out"]
global = ["n"]
[verify.reference]
kernel = "reference"
arguments = ["x", "out"]
global = ["n"]
)"}});
  }
  ~ThirdBackend() override { Command::program = TUNEFARM_BINARY; }
};

TEST_F(ThirdBackend, TunesAProblemAndAnswersBest) {
  const Json result = succeed({"tune", "twice.toml", "--strategy", "exhaustive", "--json"}).result();
  EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "ok", "wrong_result", "compile_error"));

  const std::string best = succeed({"best", "twice"}).out;
  EXPECT_THAT(best, AllOf(HasSubstr("One core"), HasSubstr("exact"), HasSubstr("MODE=1")));
}

TEST_F(ThirdBackend, ItsOwnMetricIsAnObjective) {
  const Json best =
      succeed({"tune", "twice.toml", "--strategy", "exhaustive", "--objective", "steps", "--json"})
          .result()["best"];
  EXPECT_EQ(best["config"]["MODE"], 0);  // the slowest
  EXPECT_EQ(best["metrics"]["steps"], 7);
  EXPECT_THAT(succeed({"best", "twice", "--objective", "steps"}).out, HasSubstr("MODE=0"));
}

TEST_F(ThirdBackend, IsKnownToTheOtherCommands) {
  EXPECT_THAT(succeed({"devices"}).out, HasSubstr("hostc:0"));
  EXPECT_THAT(succeed({"tune", "--help"}).out, HasSubstr("hostc[:N]"));
  EXPECT_THAT(run({"check", "twice.toml"}).out, HasSubstr("compile_error"));
  EXPECT_TRUE(fails(run({"tune", "twice.toml", "--device", "opencl"}), 2, "its source is for hostc"));
  EXPECT_TRUE(fails(run({"tune", "twice.toml", "--objective", "energy"}), 2, "only for CUDA kernels"));
}

}  // namespace
}  // namespace tunefarm::test
