// The finals on a card that slows under its load, and what they cost a program.
#include "tests/support/standin.h"

namespace tunefarm::test {
namespace {

class PowerCap : public WithStandIn {};

TEST_F(PowerCap, TheBestWinsThoughItCameLastAndItsTimeHasItsClock) {
  edit("twice.toml", "MODE = [0]", "MODE = \"range(9)\"");
  edit("twice.toml", "MS = 1", "MS = \"1 if MODE == 8 else 1.03 + MODE / 100\"");
  set("STANDIN_POWER_CAP_MS", "600");
  const Ending tuned = tune_twice();
  const Json result = tuned.result();
  const Json& best = result["best"];
  EXPECT_EQ(best["config"]["MODE"], 8);
  EXPECT_THAT(result["ties"], IsEmpty());
  EXPECT_EQ(result["settled"], true);
  EXPECT_THAT(tuned.out, Not(HasSubstr("retaken_samples")));
  EXPECT_THAT(tuned.err, Not(HasSubstr("warning")));

  const double clock_mhz = best["clock_mhz"];
  EXPECT_LT(clock_mhz, 1700);
  EXPECT_NEAR(best["time_ms"], 1800 / clock_mhz, 0.01);
  EXPECT_NEAR(best["interval_ms"][0], best["interval_ms"][1], 0.005);
  EXPECT_GT(result["trials"][0]["clock_mhz"], clock_mhz);
  EXPECT_THAT(result["report"].get<std::string>(), HasSubstr(" MHz"));

  ASSERT_EQ(run({"export", "twice", "-o", "bundle.json"}).code, 0);
  ASSERT_EQ(run({"import", "bundle.json", "--data-dir", "other"}).code, 0);
  EXPECT_EQ(run({"best", "twice", "--data-dir", "other", "--json"}).json()["clock_mhz"], clock_mhz);
  EXPECT_THAT(run({"best", "twice"}).out, HasSubstr(fmt::format("at {:.0f} MHz", clock_mhz)));
}

// Each command notes in $DIARY that it has begun.
class ProgramsWork : public Sandbox {
 protected:
  ProgramsWork() {
    setenv("DIARY", (root_ / "diary").c_str(), 1);
    write({{"serve", R"sh(#!/bin/sh
echo "server $1" >>"$DIARY"
while read -r request; do cp x.bin out.bin; echo '{"time_ms": [1, 1, 1]}'; done
)sh"},
           {"copy.toml", R"toml(sizes = { n = 100 }
parameters = { MODE = "range(12)" }
[command]
files = ["serve"]
serve = ["./serve", "{n}"]
[arguments]
x = { type = "float32", count = "n", access = "read" }
out = { type = "float32", count = "n", access = "write" }
[verify.reference]
build = ["sh", "-c", 'echo built >>"$DIARY"']
run = ["sh", "-c", 'test ! -e litter && touch litter && cp x.bin out.bin && echo "reference $0" >>"$DIARY"', "{n}"]
)toml"}});
  }

  static ptrdiff_t count_in_diary(const std::string& line) {
    const std::string diary = read_file("diary", 1 << 20);
    return std::ranges::count(split(diary, '\n'), line);
  }
};

TEST_F(ProgramsWork, TheReferenceIsBuiltOnceAndSizesThatTakeTurnsKeepTheirServers) {
  const Ending tuned = run({"tune", "copy.toml", "--allow-commands", "--strategy", "random", "--budget", "12",
                            "--window", "1", "--size", "n=[1000,2000,3000]", "--json"});
  ASSERT_EQ(tuned.code, 0) << tuned.err;
  EXPECT_EQ(count_in_diary("built"), 1);
  for (const int n : {1000, 2000, 3000}) {
    EXPECT_EQ(count_in_diary(fmt::format("reference {}", n)), 2) << "on the usual and on redrawn inputs";
    EXPECT_EQ(count_in_diary(fmt::format("server {}", n)), 1);
  }
}

}  // namespace
}  // namespace tunefarm::test
