// All that reads a campaign names one winner with one time, and never one that is known to be wrong.
#include <fmt/format.h>

#include <numeric>

#include "app/compare/winners.h"
#include "choice/bundle.h"
#include "dashboard/summary.h"
#include "db/run_ids.h"
#include "tests/support/made_up.h"
#include "views/listing.h"

namespace tunefarm::test {
namespace {

using Claim = std::pair<std::string, double>;  // a configuration and its time

// Ten variants on two models. Each measurement has noise, one variant fails only as a finalist, and one is
// wrong at a single size on a single model.
class Agreeing {
 public:
  explicit Agreeing(uint64_t seed)
      : random_(seed),
        seed_(seed),
        lab_([this](const Config& config, const wire::Task& task) { return behave(config, task); }, 4, seed,
             seed % 4 == 0 ? 0.02 : 0) {
    for (size_t i = 0; i < lab_.fleet.size(); ++i) lab_.fleet[i].device = devices_[i % 2];
  }

  void run_a_campaign(size_t number) {
    std::vector<int64_t> sizes;
    for (const int64_t n : {100, 1000, 4096}) {
      if (random_.below(3) > 0) sizes.push_back(n);
    }
    auto submit =
        submission(line_problem(sizes, "", "range(10)"), "random", 3 + random_.below(8), random_.below(2));
    *submit.mutable_search()->mutable_devices(0) = to_wire(devices_[0]);
    *submit.mutable_search()->add_devices() = to_wire(devices_[1]);
    submit.mutable_dispatch()->set_is_off(random_.below(3) == 0);
    if (random_.below(3) == 0) {
      submit.mutable_search()->set_recheck(true);
      submit.set_fresh_token(std::to_string(number));
    }
    lab_.run(random_.below(2) == 0 ? as_order(submit, static_cast<int>(number)) : submit);
  }

  void expect_one_answer() {
    const StoredCampaign campaign = stored_campaign(lab_.store, lab_.last.campaign()).value();
    ASSERT_EQ(campaign.runs.size(), lab_.last.runs_size());
    const Catalog bundled = read_bundle(write_bundle({catalog_in(lab_.store)}), "bundle").at(0);
    const std::vector<Winner> of_campaign = winners_of(lab_.store, campaign);
    const std::vector<Winner> of_bundle = winners_of(bundled);
    for (const wire::Progress::Run& run : lab_.last.runs()) {
      const RunReport report = read_report(lab_.store, run);
      const Claim winner = claim_of(report.standings.at(0));
      SCOPED_TRACE(report.device.model + " at " + to_string(report.sizes));
      expect_a_sound_table(report);
      EXPECT_EQ(run.best_ms(), winner.second);
      EXPECT_EQ(winner_among(of_campaign, report), winner);
      EXPECT_EQ(winner_among(of_bundle, report), winner);
      const Profile stored =
          lab_.store.find_profile("scale", bundled.source_hash, report.device, report.sizes).value();
      EXPECT_EQ(claim_of(stored), winner);

      Catalog catalog = read_catalog(lab_.store, "scale");
      const Question question{.device = report.device, .size_changes = report.sizes};
      for (const Choice& choice :
           {choose_from_store(catalog, lab_.store, question), choose(bundled, question)})
        EXPECT_EQ(Claim(to_string(choice.answer.value().config), choice.answer->time.value().time_ms),
                  winner);
      const auto stored_run = std::ranges::find(campaign.runs, run.id(), &wire::Run::id);
      ASSERT_NE(stored_run, campaign.runs.end());
      expect_same_on_page(report, *stored_run);
    }
    expect_nothing_wrong_is_answered(bundled);
  }

 private:
  Outcome behave(const Config& config, const wire::Task& task) {
    const int64_t a = a_of(config);
    const int64_t n = sizes_from(task.sizes(0)).at("n");
    if (a == pick("finalist") && task.kind() == wire::Task::CHECK)
      return failure(Status::kWrongResult, "at the edge");
    if (a == pick("size") && n == 1000) return failure(Status::kWrongResult, "at this size");
    const auto spread =
        static_cast<double>(Hasher().add_integer(a).add_integer(n).add_integer(pick("times")).seed() % 100);
    return timed((a == pick("size") || a == pick("finalist") ? 0.9 : 1 + spread / 100) *
                 (1 + 0.3 * noise_.unit()));
  }
  [[nodiscard]] int64_t pick(const char* what) const {
    return 1 + static_cast<int64_t>(Hasher().add(what).add(std::to_string(seed_)).seed() % 9);
  }

  template <class Record>
  static Claim claim_of(const Record& record) {
    return {to_string(record.config), record.timing.time_ms};
  }
  static Claim winner_among(const std::vector<Winner>& winners, const RunReport& report) {
    for (const Winner& winner : winners) {
      if (winner.device.model == report.device.model && winner.sizes == report.sizes)
        return {to_string(winner.config), winner.timing.value().time_ms};
    }
    return {};
  }

  static void expect_a_sound_table(const RunReport& report) {
    const double winner_ms = report.standings[0].timing.time_ms;
    for (const RunReport::Standing& standing : report.standings)
      EXPECT_GE(standing.timing.time_ms, winner_ms);
    ASSERT_EQ(report.baseline.has_value(), report.is_search);
    EXPECT_GE(report.baseline ? report.baseline->timing.time_ms : winner_ms, winner_ms);
  }

  void expect_same_on_page(const RunReport& report, const wire::Run& run) {
    dashboard::Digest digest(run);
    digest.catch_up(lab_.store);
    const Json summary = dashboard::summary_of(
        digest, catalog_of(lab_.store, stored_campaign(lab_.store, run.campaign()).value()));
    ASSERT_EQ(summary["finalists"].size(), report.standings.size());
    for (size_t place = 0; place < report.standings.size(); ++place) {
      EXPECT_EQ(summary["finalists"][place]["config"], json_of(report.standings[place].config));
      EXPECT_EQ(summary["finalists"][place]["time_ms"], report.standings[place].timing.time_ms);
    }
    EXPECT_EQ(summary["default_score"], report.baseline ? Json(report.baseline->timing.time_ms) : Json());
  }

  void expect_nothing_wrong_is_answered(const Catalog& catalog) {
    for (const Measurements& measured : catalog.measurements) {
      for (const Measurements::Entry& entry : measured.entries) {
        if (entry.status != Status::kWrongResult) continue;
        for (const Profile& profile : lab_.store.profiles_of("scale"))
          EXPECT_FALSE(profile.device.model == measured.device.model && profile.config == entry.config);
        for (const int64_t n : {7, 100, 1000, 4096}) {
          for (const Descriptor& device : {measured.device, gpu("nvidia", "kepler", "Never tuned")}) {
            const Question question{
                .device = device, .size_changes = {{"n", n}}, .prefers_portfolio = n % 2 == 1};
            EXPECT_NE(choose(catalog, question).answer.value().config, entry.config);
          }
        }
      }
    }
  }

  Random random_;
  Random noise_{1};
  uint64_t seed_;
  const std::array<Descriptor, 2> devices_{gpu("nvidia", "kepler", "One"), gpu("amd", "rdna2", "Two")};
  Simulation lab_;
};

TEST(OneAnswer, EveryReaderAgreesAfterEachOfSeveralCampaigns) {
  const char* more = std::getenv("TUNEFARM_SEEDS");
  std::vector<uint64_t> seeds(more != nullptr ? std::stoul(more) : 40);
  std::iota(seeds.begin(), seeds.end(), 0);
  seeds.push_back(322);  // a search that is carried on races again, and its finalists have all been reviewed
  for (const uint64_t seed : seeds) {
    Agreeing lab(seed);
    for (size_t campaign = 0; campaign < 5 && !HasFailure(); ++campaign) {
      SCOPED_TRACE(fmt::format("seed {}, campaign {}", seed, campaign));
      lab.run_a_campaign(campaign);
      lab.expect_one_answer();
    }
  }
}

TEST(OneAnswer, TheDefaultIsTimedInTheRaceHoweverFarBehind) {
  // The machine is three times as slow in the race as it was in the search.
  Simulation lab([](const Config& config, const wire::Task& task) {
    return timed((a_of(config) == 0 ? 2 : 1 + 0.01 * static_cast<double>(a_of(config))) *
                 (task.kind() == wire::Task::RACE ? 3 : 1));
  });
  const RunReport report = lab.run(submission(line_problem(), "exhaustive", 100));
  EXPECT_EQ(report.standings.size(), RunLog::kFinalists);
  EXPECT_EQ(report.baseline.value().timing.time_ms, 6);
}

TEST(OneAnswer, ADefaultThatIsVeryLongAndVeryFarBehindKeepsTheTimeOfItsTrial) {
  size_t races_of_default = 0;
  Simulation lab([&](const Config& config, const wire::Task& task) {
    races_of_default += a_of(config) == 0 && task.kind() == wire::Task::RACE ? 1 : 0;
    return timed(a_of(config) == 0 ? 5000 : static_cast<double>(a_of(config)));
  });
  EXPECT_EQ(lab.run(submission(line_problem(), "exhaustive", 100)).baseline.value().timing.time_ms, 5000);
  EXPECT_EQ(races_of_default, 0);
}

TEST(OneAnswer, ARunnerUpThatIsNotSlowerIsATieWithTheWinnersTime) {
  Simulation lab(taking({1.2, 1, 0.98, 1.01}));
  lab.fleet[0].distort = [](const wire::Task& task, wire::Answer& answer) {
    if (task.kind() != wire::Task::RACE) return;
    // The racers are A = 2, 1, 3 and 0. The race has found A=1 ahead, and cannot tell A=3 from it.
    for (const uint32_t racer : {1, 0, 3, 2}) answer.add_order(racer);
    answer.add_ties(2);
  };
  const RunReport report = lab.run(submission(line_problem({}, "", "range(4)"), "exhaustive", 100));
  std::vector<std::tuple<int64_t, double, bool>> table;
  for (const RunReport::Standing& row : report.standings)
    table.emplace_back(a_of(row.config), row.timing.time_ms, row.is_tie);
  EXPECT_THAT(table, ElementsAre(std::tuple(1, 1, false), std::tuple(2, 1, true), std::tuple(3, 1, true),
                                 std::tuple(0, 1.2, false)));
}

class KnownWrong : public testing::Test {
 protected:
  void tune(const Descriptor& device, int64_t n, const std::vector<double>& times_ms,
            const std::string& fresh = "", const std::string& constraint = "") {
    lab_.device = taking(times_ms);
    auto submit = on_device(device, submission(problem(n, constraint), "exhaustive", 100));
    submit.set_fresh_token(fresh);
    lab_.run(submit);
  }
  static Problem problem(int64_t n, const std::string& constraint) {
    const std::string text = replaced(kScaleToml, "[16, 32, 64]", "[16]\nA = [0, 1, 2]");
    return load_scale({{"scale.toml", replaced(text, "[]", "[" + constraint + "]")}},
                      {.sizes = {{{"n", n}}}});
  }
  int64_t answer(const Descriptor& device, int64_t n) {
    Catalog catalog = read_catalog(lab_.store, "scale");
    return a_of(choose_from_store(catalog, lab_.store, {.device = device, .size_changes = {{"n", n}}})
                    .answer.value()
                    .config);
  }

  const Descriptor one_ = gpu("nvidia", "kepler", "One");
  const Descriptor two_ = gpu("amd", "rdna2", "Two");
  Simulation lab_{taking({})};
};

TEST_F(KnownWrong, AtOneSizeItLosesEveryOtherUntilAFreshCampaignClearsIt) {
  tune(one_, 100, {3, 1, 2});
  tune(one_, 200, {3, 0, 2});
  EXPECT_EQ(answer(one_, 100), 2);
  EXPECT_THAT(lab_.store.history_of("scale").at(0).reason(), HasSubstr("a wrong result when tuned at n=200"));
  tune(one_, 100, {3, 1, 2}, "again");
  EXPECT_EQ(answer(one_, 100), 2);

  // The machine was at fault, and has been repaired.
  tune(one_, 200, {3, 1, 2}, "repaired");
  tune(one_, 100, {3, 1, 2}, "repaired");
  EXPECT_EQ(answer(one_, 100), 1);
  EXPECT_EQ(answer(one_, 200), 1);
}

TEST_F(KnownWrong, AFreshCampaignChecksItAgainThoughItIsNoFinalistThere) {
  lab_.device = taking({1, 1, 1, 1, 1, 1, 1, 0});
  lab_.run(submission(line_problem({200}), "exhaustive", 100));
  lab_.device = taking({1, 1, 1, 1, 1, 1, 1, 90});
  auto repaired = submission(line_problem({200}), "exhaustive", 3);
  repaired.set_fresh_token("repaired");
  lab_.run(repaired);
  lab_.device = taking({1, 1, 1, 1, 1, 1, 1, 0.1});
  EXPECT_EQ(a_of(winner_of(lab_.run(submission(line_problem({100}), "exhaustive", 100)))), 7);
}

TEST_F(KnownWrong, AConstraintThatRulesItOutThereClearsItElsewhere) {
  tune(one_, 200, {3, 0, 2});
  tune(one_, 100, {3, 1, 2}, "", "'A != 1 or n < 150'");
  EXPECT_EQ(answer(one_, 100), 1);
  EXPECT_EQ(answer(one_, 200), 2);
}

TEST_F(KnownWrong, OnAnotherModelItIsNotLentButStaysWhereItWasVerified) {
  tune(one_, 100, {3, 1, 2});
  tune(two_, 100, {3, 0, 2});
  EXPECT_EQ(answer(one_, 100), 1);
  EXPECT_EQ(answer(gpu("nvidia", "kepler", "Never tuned"), 100), 2);
}

TEST_F(KnownWrong, UnderAnEarlierDriverItIsClearedByTheNewOne) {
  Descriptor upgraded = one_;
  upgraded.driver = "2.0";
  tune(one_, 200, {3, 0, 2});
  tune(upgraded, 100, {3, 1, 2});
  EXPECT_EQ(answer(upgraded, 100), 1);
  EXPECT_EQ(answer(one_, 100), 2);
}

TEST_F(KnownWrong, AnOlderCampaignThatFindsItWrongLaterOverrulesANewerOne) {
  tune(one_, 100, {3, 1, 2});
  tune(one_, 100, {3.3, 1.1, 2.2}, "newer");
  auto first = on_device(one_, submission(problem(100, ""), "exhaustive", 100, 7));
  lab_.run(first);
  lab_.device = taking({3.6, 1.2, 2.4});
  tune(one_, 100, {3.6, 1.2, 2.4}, "newest");
  lab_.device = taking({3, 0, 2});
  lab_.run(first);
  EXPECT_EQ(answer(gpu("nvidia", "kepler", "Never tuned"), 100), 2);
}

}  // namespace
}  // namespace tunefarm::test
