#include "tests/support/sandbox.h"

namespace tunefarm::test {
namespace {

class Profiles : public Sandbox {
 protected:
  static Json best(const Words& more = {}) { return run(Words{"best", "scale", "--json"} + more).json(); }
};

TEST_F(Profiles, AFileOfCallsGivesAPortfolioThatARecheckKeeps) {
  write({{"calls.csv", "N;Calls;layer\r\n100;5;a\r\n4096;2;b\r\n100;1;c\r\n"}});
  const Ending tuned = run(tune_scale() + Words{"--calls", "calls.csv", "--portfolio", "1", "--budget", "2"});
  EXPECT_THAT(tuned.err, HasSubstr("ignored: layer"));
  const Json portfolio = tuned.json()["portfolios"].at(0);
  EXPECT_EQ(portfolio["variants"].size(), 1);
  EXPECT_EQ(portfolio["sizes"][0]["calls"], 6);
  const Json untuned = best({"--size", "n=777"});
  EXPECT_EQ(untuned["size_tuned"], false);
  EXPECT_EQ(untuned["config"], portfolio["variants"][0]);
  EXPECT_THAT(run({"best", "scale", "--size", "n=777", "--explain"}).out, HasSubstr("always  variant 1"));

  std::filesystem::remove("scale.toml");
  const Json again = run({"recheck", "scale", "--budget", "2", "--json"}).json();
  ASSERT_EQ(again["results"].size(), 2);
  EXPECT_THAT(again["results"][0]["recheck"]["finding"].get<std::string>(), HasSubstr("the stored winner"));
  EXPECT_EQ(again["portfolios"].at(0)["sizes"][0]["calls"], 6);
}

TEST_F(Profiles, AnEditMakesTheAnswerStaleUntilItIsRechecked) {
  EXPECT_EQ(run({"recheck", "scale.toml"}).code, 1);
  const Json winner = run(tune_scale()).result()["best"]["config"];
  write({{"factor.h", "#define FACTOR (BLOCK == " + winner["BLOCK"].dump() + " ? 3 : 2)\n"}});
  const Json stale = run({"best", "scale.toml", "--json"}).json();
  EXPECT_EQ(stale["stale"], true);
  EXPECT_THAT(stale["differences"].dump(), HasSubstr("source"));

  const Json result = run({"recheck", "scale.toml", "--json"}).result();
  EXPECT_EQ(result["recheck"]["moved"], true);
  EXPECT_THAT(result["recheck"]["finding"].get<std::string>(), HasSubstr("wrong_result"));
  EXPECT_EQ(best()["stale"], false);
  EXPECT_NE(best()["config"], winner);
  EXPECT_THAT(run({"profiles", "--stale"}).out, HasSubstr("BLOCK=" + winner["BLOCK"].dump()));
}

TEST_F(Profiles, ASizeAtWhichNothingRunsGetsItsPaddingAndOtherSpellingsAreUnderstood) {
  write({{"scale.toml", replaced(kScaleToml, "n = 77", "n = 64") + "[multiples]\nn = 'BLOCK'\n"}});
  ASSERT_EQ(run(tune_scale() + Words{"--budget", "1"}).code, 0);
  const Ending odd = run({"best", "scale", "--size", "n=1001", "--json"});
  EXPECT_EQ(odd.code, 1);
  EXPECT_EQ(odd.json()["padding"]["size"]["n"], 1008);
  EXPECT_THAT(odd.err, HasSubstr("Pad the size to n=1008"));

  edit("scale.toml", R"(value = "n")", R"(value = "n - 1")");
  EXPECT_EQ(run({"best", "scale.toml", "--json"}).json()["stale"], true);
  EXPECT_THAT(run({"export", "scale.toml"}).err, HasSubstr("is stale, so applications will not use it"));

  write({{"recorded.json", made_up_cache("NVIDIA RTX A4000")}});
  ASSERT_EQ(run({"import", "recorded.json", "--name", "scale"}).code, 0);
  const Json borrowed = best({"--vendor", "NVIDIA Corporation", "--type", "gpu", "--generation", "Ampere"});
  EXPECT_EQ(borrowed["match"], "generation");
  EXPECT_THAT(borrowed["differences"].dump(), HasSubstr("whose parameters are not"));
  EXPECT_EQ(run({"profiles", "--model", "RTXA4000", "--json"}).json()["profiles"].size(), 1);
  EXPECT_EQ(run({"profiles", "--size", "q=1"}).code, 2);
}

TEST_F(Profiles, APinHoldsUntilItIsTakenBack) {
  ASSERT_EQ(run(tune_scale() + Words{"--budget", "1"}).code, 0);
  EXPECT_EQ(run({"pin", "scale", "--config", "BLOK=64"}).code, 2);
  ASSERT_EQ(run({"pin", "scale", "--config", "BLOCK=64", "--all-sizes"}).code, 0);
  EXPECT_EQ(best({"--size", "n=9"})["config"]["BLOCK"], 64);
  EXPECT_EQ(best()["pinned"], true);
  EXPECT_THAT(run({"profiles", "scale"}).out, HasSubstr("BLOCK=64"));
  EXPECT_THAT(run({"profiles", "--vendor", "nobody"}).out, Not(HasSubstr("BLOCK")));
  ASSERT_EQ(run({"unpin", "scale"}).code, 0);
  EXPECT_EQ(best()["config"]["BLOCK"], 16);
}

TEST_F(Profiles, OneNameInTwoGenerationsHasTwoPins) {
  ASSERT_EQ(run(tune_scale() + Words{"--budget", "1"}).code, 0);
  const auto chip = [](const std::string& generation) {
    return Words{"--model", "Cloud", "--vendor", "ibm", "--type", "cpu", "--generation", generation};
  };
  ASSERT_EQ(run(Words{"pin", "scale", "--config", "BLOCK=32"} + chip("power9")).code, 0);
  ASSERT_EQ(run(Words{"pin", "scale", "--config", "BLOCK=64"} + chip("power10")).code, 0);
  EXPECT_EQ(best(chip("power9"))["config"]["BLOCK"], 32);
  ASSERT_EQ(run(Words{"unpin", "scale"} + chip("power9")).code, 0);
  EXPECT_EQ(best(chip("power9"))["pinned"], false);
  EXPECT_EQ(best(chip("power10"))["config"]["BLOCK"], 64);
}

}  // namespace
}  // namespace tunefarm::test
