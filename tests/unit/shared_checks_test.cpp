// What the finals of a campaign cost, and what its sizes share.
#include <fmt/format.h>

#include <cmath>

#include "tests/support/made_up.h"

namespace tunefarm::test {
namespace {

// A lab in which the best A grows with the size, so that the sizes have some leaders in common.
class FinalsOfSizes : public testing::Test {
 protected:
  FinalsOfSizes() {
    lab.device = [](const Config& config, const wire::Task& task) {
      const double best = static_cast<double>(n_of(task)) / 1024;
      return timed(0.2 +
                   0.002 * std::abs(static_cast<double>(a_of(config)) - 4 * std::floor(best / 2) - 0.1));
    };
    for (Simulation::Worker& worker : lab.fleet) watch(worker);
  }

  static int64_t n_of(const wire::Task& task) { return sizes_from(task.sizes(0)).at("n"); }

  void watch(Simulation::Worker& worker) {
    worker.distort = [this](const wire::Task& task, wire::Answer& answer) {
      const int64_t a = a_of(config_from(task.configs(0)));
      if (task.kind() == wire::Task::SANITIZE) ++sanitized[a];
      if (task.kind() == wire::Task::RACE) {
        race_seconds += task.contest_s();
        racers += task.configs_size();
      }
      if (task.kind() != wire::Task::CHECK) return;
      const bool is_full = !task.has_size_condition();
      ++(is_full ? full_checks : short_checks)[a];
      sizes_checked += task.sizes_size();
      *answer.mutable_outcomes(0) = to_wire(Outcome{.check = is_full ? full_record : CheckRecord()});
    };
  }

  void tune(const std::vector<int64_t>& sizes, bool is_fresh = false) {
    auto submit = submission(line_problem(sizes, "", "range(40)"), "exhaustive", 100);
    submit.mutable_dispatch()->set_max_variants(4);
    if (is_fresh) submit.set_fresh_token("token");
    lab.run(submit);
  }

  static std::vector<int64_t> fifteen_sizes() {
    std::vector<int64_t> sizes;
    for (int64_t n = 1024; sizes.size() < 15; n += 1024) sizes.push_back(n);
    return sizes;
  }

  static int total_of(const std::map<int64_t, int>& counts) {
    int total = 0;
    for (const auto& entry : counts) total += entry.second;
    return total;
  }

  Simulation lab{rugged};
  CheckRecord full_record{{"True", {{{"n", 255}}}}, {"larger"}};
  // These count by the value of A.
  std::map<int64_t, int> full_checks;
  std::map<int64_t, int> short_checks;
  std::map<int64_t, int> sanitized;
  int sizes_checked = 0;
  int racers = 0;
  double race_seconds = 0;
};

const auto kEachOnce = AllOf(Not(IsEmpty()), testing::Each(testing::Pair(testing::_, 1)));

TEST_F(FinalsOfSizes, AConfigurationMeetsTheDerivedSizesAndTheSanitizerOnce) {
  tune(fifteen_sizes());
  fmt::print("{} full and {} short checks at {} sizes, {} sanitizer runs, {} racers, {:.1f} s for races\n",
             total_of(full_checks), total_of(short_checks), sizes_checked, total_of(sanitized), racers,
             race_seconds);
  EXPECT_THAT(full_checks, kEachOnce);
  EXPECT_THAT(sanitized, kEachOnce);
  EXPECT_EQ(sizes_checked, 2 * total_of(full_checks) + total_of(short_checks)) << "n=77 is checked once";
  EXPECT_LE(racers, 15 * (6 + 7)) << "the pool of 32 does not race at every size";

  const std::vector<Profile> profiles = lab.store.profiles_of("scale");
  ASSERT_EQ(profiles.size(), 15);
  for (const Profile& profile : profiles) {
    const Assurance& assurance = profile.assurance.value();
    EXPECT_EQ(assurance.check.value().coverage.condition, "True");
    EXPECT_THAT(assurance.check.value().coverage.passed, testing::Contains(Sizes{{"n", 255}}));
    EXPECT_THAT(assurance.check.value().other_inputs, ElementsAre("larger"));
    EXPECT_TRUE(assurance.sanitizing.value().has_run);
  }
  const Portfolio portfolio = lab.store.portfolios_of("scale").at(0);
  for (const Config& variant : portfolio.variants) EXPECT_TRUE(full_checks.contains(a_of(variant)));
}

TEST_F(FinalsOfSizes, SoItDoesInAFreshCampaignAndItsReviews) {
  tune(fifteen_sizes());
  full_checks.clear();
  sanitized.clear();
  tune(fifteen_sizes(), /*is_fresh=*/true);
  EXPECT_THAT(full_checks, kEachOnce);
  EXPECT_THAT(sanitized, kEachOnce);
}

TEST_F(FinalsOfSizes, ACheckServesOnlyTheSizesThatItCovers) {
  full_record.coverage.condition = "n % 256 == 0";
  tune({512, 1024, 1001});
  EXPECT_EQ(full_checks.at(0), 2);
  EXPECT_EQ(short_checks.at(0), 1);
}

TEST_F(FinalsOfSizes, ASizeWithAnotherTailIsSanitizedForItself) {
  tune({512, 1024, 1001});
  EXPECT_EQ(sanitized.at(0), 2);
}

TEST_F(FinalsOfSizes, AFailureAtADerivedSizeRestrictsEverySizesWinner) {
  full_record.coverage = {"n % 4 == 0", {}, {{{"n", 255}}}};
  tune({512, 1024});
  EXPECT_EQ(full_checks.at(0), 1);
  for (const Profile& profile : lab.store.profiles_of("scale"))
    EXPECT_THAT(profile.assurance.value().check.value().coverage.failed, ElementsAre(Sizes{{"n", 255}}));
}

TEST_F(FinalsOfSizes, ASecondDeviceChecksInFullToo) {
  watch(lab.fleet.emplace_back());
  tune({512, 1024});
  EXPECT_EQ(full_checks.at(0), 2);
}

TEST_F(FinalsOfSizes, AFindingIsSharedToo) {
  lab.sanitizer = [](const Config& config, const wire::Task& task) {
    if (a_of(config) != 0) return nothing_found(config, task);
    Outcome finding = failure(Status::kWrongResult, "a race");
    finding.hazard = Hazard::kRace;
    return finding;
  };
  tune({256, 512, 1024});
  EXPECT_EQ(sanitized.at(0), 1);
  for (const Profile& profile : lab.store.profiles_of("scale")) EXPECT_EQ(a_of(profile.config), 1);
}

// Each trial of this lab takes a second of the wall clock.
Outcome costly(const Config& config, const wire::Task& /*task*/) {
  Outcome outcome = timed(5 - 0.1 * static_cast<double>(a_of(config)));
  outcome.timed = {1'000'000, 2'000'000};
  return outcome;
}

TEST(CostlyFinalists, AreFewInAShortSearch) {
  for (const auto& [trials, raced] : {std::pair{6, 3}, {12, 4}, {20, 6}}) {
    Simulation lab(costly);
    lab.run(submission(line_problem({}, "", fmt::format("range({})", trials)), "exhaustive", 100));
    const std::vector<wire::LogEntry> entries = lab.store.entries();
    EXPECT_EQ(std::ranges::find_if(entries, &wire::LogEntry::has_raced)->raced().trials_size(), raced);
  }
}

TEST(CostlyFinalists, ARaceOfMoreOfThemInAnOlderLogStands) {
  Simulation lab([](const Config& config, const wire::Task& task) {
    return Outcome{.timing = costly(config, task).timing};
  });
  lab.run(submission(line_problem({}, "", "range(6)"), "exhaustive", 100));
  RunLog log;
  for (wire::LogEntry& entry : lab.store.entries()) {
    if (entry.has_measured()) {
      wire::Outcome& outcome = *entry.mutable_measured()->mutable_outcome();
      outcome.set_timed_from_us(1'000'000);
      outcome.set_timed_until_us(2'000'000);
    }
    log.apply(entry);
  }
  EXPECT_EQ(log.finalists().size(), 2);
  EXPECT_EQ(log.standings().size(), 6);
  EXPECT_FALSE(log.needs_race());
}

}  // namespace
}  // namespace tunefarm::test
