// Which finalists the coordinator has sanitized, and what it makes of the answers.
#include "tests/support/made_up.h"

namespace tunefarm::test {
namespace {

// A lab in which a lower A is faster, and all below `racy_below` have a race.
class SanitizingPhase : public testing::Test {
 protected:
  SanitizingPhase() { equip(lab); }

  void equip(Simulation& simulation) {
    simulation.device = [this](const Config& config, const wire::Task& task) {
      if (task.kind() == wire::Task::RACE && config == config_from(task.configs(0))) ++races;
      return timed(1 + static_cast<double>(a_of(config)));
    };
    simulation.sanitizer = [this](const Config& config, const wire::Task& task) {
      sanitized.push_back(a_of(config));
      if (a_of(config) >= racy_below) return nothing_found(config, task);
      Outcome finding = failure(Status::kWrongResult, "a race at scale.cl:4");
      finding.hazard = Hazard::kRace;
      return finding;
    };
  }

  static wire::ToCoordinator::Submit search(const std::string& values, uint64_t seed = 1) {
    return submission(line_problem({}, "", values), "exhaustive", 100, seed);
  }
  Profile stored() { return lab.store.profiles_of("scale").at(0); }

  Simulation lab{rugged};
  int64_t racy_below = 0;
  std::vector<int64_t> sanitized;
  size_t races = 0;
};

TEST_F(SanitizingPhase, TakesTheWinnerAloneAtSizesWhereItIsRight) {
  lab.fleet[0].distort = [](const wire::Task& task, wire::Answer& answer) {
    if (task.kind() == wire::Task::RACE) answer.add_ties(2);
    if (task.kind() == wire::Task::CHECK)
      answer.mutable_outcomes(0)->mutable_check()->set_size_condition("n % 4 == 0");
    if (task.kind() != wire::Task::SANITIZE) return;
    EXPECT_EQ(task.size_condition(), "n % 4 == 0");
    EXPECT_EQ(task.sizes_size(), 1);
    EXPECT_EQ(sizes_from(task.sizes(0)).at("n"), 4096);
    EXPECT_FALSE(task.has_cutoff_ms());
  };
  lab.run(search("range(8)"));
  EXPECT_THAT(sanitized, ElementsAre(0));
  EXPECT_EQ(races, 1);
  EXPECT_EQ(stored().assurance.value().sanitizing.value().remark, "a made-up sanitizer at n=64");
}

TEST_F(SanitizingPhase, TakesAllOfAFewRacersBeforeTheirOneRace) {
  racy_below = 1;
  EXPECT_EQ(a_of(winner_of(lab.run(search("range(3)")))), 1);
  EXPECT_THAT(sanitized, ElementsAre(0, 1, 2));
  EXPECT_EQ(races, 1);
}

TEST_F(SanitizingPhase, ManyFindingsCostTwoRacesAndNoRetryOrHealthCheck) {
  racy_below = 20;
  const RunReport report = lab.run(search("range(30)"));
  EXPECT_EQ(a_of(stored().config), 20);
  EXPECT_EQ(report.failures().at(Status::kWrongResult), 20);
  EXPECT_EQ(report.find(3)->outcome.hazard, Hazard::kRace);
  EXPECT_EQ(report.find(3)->outcome.evidence, "a race at scale.cl:4");
  EXPECT_EQ(races, 2);
  EXPECT_EQ(sanitized.size(), 20 + RunLog::kFinalists);
  const std::vector<wire::LogEntry> entries = lab.store.entries();
  EXPECT_EQ(std::ranges::count_if(entries, &wire::LogEntry::has_retried), 0);
  EXPECT_EQ(std::ranges::count_if(entries, &wire::LogEntry::has_health_checked), 1) << "only the last one";
}

TEST_F(SanitizingPhase, AFindingFailsTheDuplicatesToo) {
  racy_below = 1;
  const RunReport report = lab.run(search("range(8)\"\nUNUSED = \"range(4)"));
  EXPECT_EQ(report.failures().at(Status::kWrongResult), 4);
  EXPECT_EQ(std::ranges::count(sanitized, 0), 1);
  EXPECT_EQ(a_of(winner_of(report)), 1);
}

TEST_F(SanitizingPhase, LaterCampaignsRepeatNothingAndDoNotClearAFinding) {
  racy_below = 1;
  lab.run(search("range(8)"));
  sanitized.clear();
  EXPECT_EQ(lab.run(search("range(8)", 2)).find(0)->outcome.hazard, Hazard::kRace);
  EXPECT_THAT(sanitized, IsEmpty());

  // Here the racy variant is a finalist that would not win.
  lab.device = taking({3, 1, 2, 4, 5, 6, 7, 8});
  auto fresh = search("range(8)");
  fresh.set_fresh_token("token");
  EXPECT_EQ(lab.run(fresh).find(0)->outcome.hazard, Hazard::kRace);
}

TEST_F(SanitizingPhase, ASanitizerThatCannotRunFailsNothingAndIsAskedAgainByTheNextCampaign) {
  const std::vector<std::pair<Outcome, std::string>> answers{
      {{.sanitizing = Sanitizing{false, "Oclgrind is not installed"}}, "Oclgrind is not installed"},
      {failure(Status::kCrash, "signal 11\nand more"), "its run ended with crash: signal 11"},
      {failure(Status::kWrongResult, "a flipped bit"), "its run ended with wrong_result: a flipped bit"}};
  uint64_t seed = 0;
  for (const auto& answer : answers) {
    lab.sanitizer = [&](const Config&, const wire::Task&) { return answer.first; };
    EXPECT_THAT(lab.run(search("range(8)", ++seed)).failures(), IsEmpty());
    EXPECT_FALSE(stored().assurance.value().sanitizing.value().has_run);
    EXPECT_EQ(stored().assurance.value().sanitizing.value().remark, answer.second);
  }
  equip(lab);
  racy_below = 1;
  lab.run(search("range(8)", ++seed));
  EXPECT_EQ(a_of(stored().config), 1);
}

TEST_F(SanitizingPhase, AnUnverifiedProblemHasNone) {
  lab.run(submission(load_scale({{"scale.toml", replaced(kScaleToml, "[16, 32, 64]", "[16]\nA = [0, 1]")}},
                                {.verify = false}),
                     "exhaustive", 100));
  EXPECT_THAT(sanitized, IsEmpty());
  EXPECT_EQ(stored().assurance.value().reference, Assurance::Reference::kNone);
  EXPECT_FALSE(stored().assurance.value().sanitizing.value().has_run);
}

TEST_F(SanitizingPhase, NoReaderSeesAResultUntilItsWinnerIsSanitized) {
  racy_below = 1;
  lab.run(search("range(8)"));
  const wire::Run run = lab.store.runs_of("scale").at(0);
  MemoryStore copy;
  size_t unfinished_after_a_race = 0;
  for (const wire::LogEntry& entry : lab.store.entries()) {
    copy.commit({.log = {{run.id(), entry}}});
    const RunReport report = read_stored_report(copy, run);
    if (report.finished) {
      EXPECT_EQ(a_of(winner_of(report)), 1);
    } else if (entry.has_raced()) {
      ++unfinished_after_a_race;
    }
  }
  EXPECT_EQ(unfinished_after_a_race, 1);
  EXPECT_TRUE(read_stored_report(copy, run).finished);
}

TEST_F(SanitizingPhase, ARunOfTheFirstReleaseReadsAsFinishedAndHoldsItsFinalsAgainWhenResumed) {
  lab.run(search("range(8)"));
  const wire::Run run = lab.store.runs_of("scale").at(0);
  Batch old{.runs = {{"scale", run}}, .profiles = {stored()}};
  old.profiles[0].assurance.reset();
  for (wire::LogEntry& entry : lab.store.entries()) {
    if (entry.has_checked()) entry.mutable_checked()->mutable_outcome()->clear_awaits_sanitizer();
    if (!entry.checked().is_sanitizing()) old.log.emplace_back(run.id(), entry);
  }
  lab.store = MemoryStore();
  lab.store.commit(old);
  EXPECT_TRUE(read_stored_report(lab.store, run).finished);

  racy_below = 1;
  lab.run(search("range(8)"));
  EXPECT_EQ(a_of(stored().config), 1);
  const size_t entries = lab.store.entries().size();
  lab.run(search("range(8)"));
  EXPECT_EQ(lab.store.entries().size(), entries);
}

TEST_F(SanitizingPhase, FaultsLetNoRacyVariantWin) {
  racy_below = 7;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    Simulation troubled{rugged, 1 + seed % 4, seed, 0.1};
    equip(troubled);
    EXPECT_EQ(a_of(winner_of(troubled.run(as_order(search("range(14)"))))), 7) << seed;
    EXPECT_TRUE(troubled.store.profiles_of("scale").at(0).assurance.value().sanitizing.value().has_run);
  }
}

}  // namespace
}  // namespace tunefarm::test
