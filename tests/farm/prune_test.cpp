#include "tests/support/stocked.h"

namespace tunefarm::test {
namespace {

class Prunes : public Stocked {
 protected:
  static Json prune(const Words& words) { return succeed(Words{"prune", "--json"} + words).json(); }
  static Json prune_campaign(const Json& tuned) { return prune({"--campaign", tuned["campaign"]}); }
  static Json prune_all() { return prune({"--older-than", "0.001ms"}); }

  static size_t logs_with(const std::string& text) {
    return std::ranges::count_if(
        contents(), [&](const auto& entry) { return entry.first.starts_with("tunefarm:log:" + text); });
  }
};

TEST_F(Prunes, EveryAnswerStaysAndThePrunedCommandRunsAgain) {
  const Words sizes{"--size", "n=100", "--size", "n=50000"};
  const Json old_source = succeed(tune_scale() + Words{"--budget", "2"}).json();
  write({{"factor.h", "#define FACTOR (BLOCK == 32 ? 3 : 2)\n"}});
  succeed(tune_scale() + sizes);
  succeed({"pin", "scale", "--config", "BLOCK=16", "--size", "n=9"});
  succeed({"import", "k40.json"});
  const std::vector<Words> questions{{"scale", "--size", "n=100"},
                                     {"scale", "--size", "n=9"},
                                     {"scale", "--size", "n=3333", "--portfolio"},
                                     Words{"scale"} + described("ibm", "cpu", "power9"),
                                     Words{"scale", "--size", "n=80"} + described("ibm", "cpu", "power9"),
                                     Words{"scale"} + described("amd", "gpu", "unknown"),
                                     Words{"toy"} + described("nvidia", "gpu", "hopper")};
  const std::vector<Json> before = answers(questions);
  const std::string bundle = succeed({"export"}).out;
  auto stored = contents();

  EXPECT_THAT(prune({"--older-than", "1h"})["campaigns"], IsEmpty());
  Json foreseen = prune({"--older-than", "0.001ms", "--dry-run"});
  EXPECT_TRUE(contents() == stored);
  foreseen["dry_run"] = false;
  EXPECT_EQ(prune_all(), foreseen);
  EXPECT_EQ(foreseen["campaigns"].size(), 2);
  EXPECT_EQ(foreseen["problems"], 1);
  EXPECT_EQ(foreseen["files"], 1);
  EXPECT_THAT(stored_outcomes(), IsEmpty());
  EXPECT_EQ(logs_with(""), logs_with("summary") + 1);

  EXPECT_EQ(answers(questions), before);
  EXPECT_EQ(succeed({"export"}).out, bundle);
  EXPECT_TRUE(fails(run({"pin", "scale", "--config", "BLOCK=32"}), 2, "wrong_result"));
  EXPECT_TRUE(fails(run({"prune", "--campaign", old_source["campaign"]}), 2, "no campaign"));
  EXPECT_THAT(column(succeed(tune_scale() + sizes).result(), "/reused"), ElementsAre(false, false, false));
  succeed({"tune", "scale.toml", "--device", "opencl", "--size", "n=700", "--budget", "2"});
}

TEST_F(Prunes, WhatAnotherCampaignNeedsStays) {
  const Words search{"--budget", "30", "--seed", "1"};
  const Json teacher = replay("k40.json", search);
  const Json sharer = replay("k40.json", {"--budget", "5", "--strategy", "exhaustive"});
  const Json pupil = replay("a100.json", {"--budget", "10"});
  const std::vector<Words> questions{{"toy", "--device", "replay:k40.json"},
                                     {"toy", "--device", "replay:w6600.json"}};
  const std::vector<Json> before = answers(questions);
  succeed({"backup", "whole.backup"});
  succeed({"restore", "whole.backup", "--data-dir", "whole"});

  EXPECT_GT(prune_campaign(teacher)["outcomes"], 20);
  EXPECT_EQ(answers(questions), before);
  EXPECT_EQ(logs_with(teacher["campaign"]), 0);
  EXPECT_EQ(logs_with("prior"), 1);
  EXPECT_THAT(
      column(replay("k40.json", {"--budget", "5", "--strategy", "exhaustive", "--seed", "9"})["results"][0],
             "/reused"),
      testing::Each(true));
  const auto trials_of = [](const Json& tuned) { return column(tuned["results"][0], "/config"); };
  EXPECT_EQ(trials_of(replay("a100.json", {"--budget", "30"})),
            trials_of(replay("a100.json", {"--budget", "30", "--data-dir", "whole"})));

  const Json again = replay("k40.json", search);
  EXPECT_EQ(again["campaign"], teacher["campaign"]);
  EXPECT_EQ(trials_of(again).size(), 30);
  prune_campaign(pupil);
  prune_all();
  EXPECT_EQ(logs_with(""), logs_with("summary"));
}

TEST_F(Prunes, OpenCampaignsStayAndGoOn) {
  const Words search{"--budget", "40", "--no-warm-start"};
  const Json ended = replay("k40.json", {"--budget", "5"});
  coordinator();
  Command& tune = start({"tune", "--device", "replay:w6600.json", "--replay-delay", "0.3", "--json"});
  ASSERT_TRUE(has_done(1));
  worker("a100.json", "0.3");
  const std::string order = succeed(submit_a100(search)).json()["campaign"];
  ASSERT_TRUE(shows("/campaigns/1/results/0/done", testing::Ge(1)));
  EXPECT_TRUE(fails(run({"prune", "--campaign", order.substr(0, 6)}), 1, "is open"));

  const Json pruned = prune_all();
  ASSERT_EQ(pruned["campaigns"].size(), 1);
  EXPECT_EQ(pruned["campaigns"][0]["campaign"], ended["campaign"]);
  EXPECT_EQ(pruned["open"].size(), 2);
  worker("a100.json");
  EXPECT_EQ(column(succeed(submit_a100(search) + Words{"--wait"}).result(), "/config"),
            trials_alone("a100.json", {"--budget", "40"}));
  EXPECT_FALSE(tune.process().wait(0)) << tune.err();

  prune({"--campaign", order});
  EXPECT_TRUE(eventually([&] { return run({"status", order}).code == 2; }));
  EXPECT_EQ(column(succeed(submit_a100(search) + Words{"--wait"}).result(), "/config").size(), 40);
}

TEST_F(Prunes, ItWaitsForATuneThatHoldsTheStore) {
  Command& tune = start({"tune", "--device", "replay:w6600.json", "--replay-delay", "1"});
  ASSERT_TRUE(eventually([&] { return run({"best", "toy", "--device", "replay:w6600.json"}).code == 0; }));
  EXPECT_TRUE(fails(run({"prune", "--older-than", "1d"}), 1, "prune when it has ended"));
  EXPECT_FALSE(tune.process().wait(0)) << tune.err();
}

TEST_F(Prunes, ItMustBeToldWhat) {
  EXPECT_TRUE(fails(run({"prune"}), 2, "--older-than"));
  EXPECT_TRUE(fails(run({"prune", "--older-than", "30"}), 2, "30d"));
  EXPECT_TRUE(fails(run({"prune", "--older-than", "6M"}), 2, "minutes or months"));
  EXPECT_TRUE(fails(run({"prune", "--campaign", ""}), 2, "no campaign"));
}

}  // namespace
}  // namespace tunefarm::test
