// Interruptions, edits and company: nothing is lost, and nothing is measured twice.
#include <future>

#include "tests/support/sandbox.h"
#include "worker/supervisor/device_lock.h"

namespace tunefarm::test {
namespace {

class Faults : public Sandbox {
 protected:
  void widen(int trials) {
    edit("scale.toml", "[16, 32, 64]", "\"range(1, " + std::to_string(trials + 1) + ")\"");
  }

  void wait_for_outcomes(size_t count) {
    ASSERT_TRUE(eventually([&] { return stored_outcomes().size() >= count; }));
  }

  // The campaign is whole, and holds `earlier` unchanged, but for what a slow spell had it repeat.
  void expect_carried_on(const Ending& ending, size_t trials,
                         const std::map<std::string, std::string>& earlier) {
    EXPECT_EQ(ending.code, 0) << ending.err;
    EXPECT_THAT(column(ending.result(), "/status"), AllOf(testing::SizeIs(trials), testing::Each("ok")));
    const std::map<std::string, std::string> now = stored_outcomes();
    const auto changed = std::ranges::count_if(
        earlier, [&](const auto& entry) { return now.at(entry.first) != entry.second; });
    const std::vector<Json> repeats = column(ending.result(), "/repeats");
    EXPECT_LE(changed, std::ssize(repeats) - std::ranges::count(repeats, Json()));
  }

  void kill_helper(const std::string& name) {
    ASSERT_TRUE(eventually([&] {
      return std::ranges::any_of(processes(), [&](const auto& process) {
        return process.second.starts_with(name) && kill(process.first, SIGKILL) == 0;
      });
    }));
  }
};

TEST_F(Faults, AStoppedCommandLeavesNothingBehindAndCarriesOn) {
  widen(16);
  std::map<std::string, std::string> finished;
  for (const int signal : {SIGINT, SIGKILL}) {
    Command command(tune_scale());
    const size_t goal = finished.size() + 2;
    ASSERT_TRUE(eventually([&] { return (finished = stored_outcomes()).size() >= goal; }));
    command.process().signal(signal);
    EXPECT_EQ(command.finish().code, signal == SIGINT ? 130 : -SIGKILL);
    EXPECT_TRUE(eventually([&] { return processes().empty(); }));
    EXPECT_TRUE(std::ranges::includes(stored_outcomes(), finished));
    finished = stored_outcomes();
  }
  EXPECT_LT(finished.size(), 16);
  const Ending resumed = run(tune_scale());
  expect_carried_on(resumed, 16, finished);
  EXPECT_THAT(processes(), IsEmpty());
  EXPECT_TRUE(std::filesystem::is_empty("tunefarm/scratch"));
  EXPECT_EQ(run(tune_scale()).findings(), resumed.findings());
}

TEST_F(Faults, AKernelThatHangsDiesWithTheCommand) {
  edit("scale.cl", "if (i < n)", "for (volatile int forever = BLOCK == 32; forever;) {}\n  if (i < n)");
  Command command(tune_scale() + Words{"--timeout", "1h", "--workers", "1"});
  wait_for_outcomes(1);
  std::this_thread::sleep_for(std::chrono::seconds(2));
  command.process().signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return processes().empty(); }));
}

TEST_F(Faults, KilledHelpersCostNoTrial) {
  widen(16);
  Command command(tune_scale());
  std::map<std::string, std::string> finished;
  for (const char* helper :
       {"tunefarm runner --device", "tunefarm worker", "redis-server", "tunefarm supervise-store"}) {
    wait_for_outcomes(finished.size() + 1);
    finished = stored_outcomes();
    kill_helper(helper);
  }
  expect_carried_on(command.finish(), 16, finished);
}

TEST_F(Faults, EditsMeasureAgainOnlyWhatTheyTouch) {
  const auto reused = [] { return column(run(tune_scale()).result(), "/reused"); };
  edit("scale.toml", "[16, 32, 64]", "[16, 64]");
  EXPECT_THAT(reused(), ElementsAre(false, false));
  edit("scale.toml", "[16, 64]", "[8, 16, 32, 64]");
  EXPECT_THAT(reused(), ElementsAre(false, true, false, true));
  edit("scale.toml", "[8, 16, 32, 64]", "[16, 64]");
  edit("factor.h", "2", "2.0f");
  EXPECT_THAT(reused(), ElementsAre(false, false));
  edit("scale.cl", "FACTOR * x[i]", "x[i] * FACTOR");
  const Ending latest = run(tune_scale());
  EXPECT_THAT(column(latest.result(), "/reused"), ElementsAre(false, false));
  EXPECT_EQ(run({"best", "scale", "--json"}).json()["campaign"], latest.json()["campaign"]);
  EXPECT_NE(column(run(tune_scale() + Words{"--fresh"}).result(), "/timed_us"),
            column(latest.result(), "/timed_us"));
}

TEST_F(Faults, TwoCommandsShareAFolderAndTakeTurnsOnTheDevice) {
  // Launches are long enough for unguarded timings to overlap.
  edit("scale.cl", "if (i < n)", "for (volatile int step = 0; step < 20000; ++step) {}\n  if (i < n)");
  widen(12);
  std::vector<Json> spans;
  for (const bool first_ends_first : {true, false}) {
    const size_t before = stored_outcomes().size();
    const auto tuning = [&](const char* size, bool is_short) {
      return tune_scale() +
             Words{"--fresh", "--size", size + std::to_string(before), "--budget", is_short ? "3" : "12"};
    };
    Command first(tuning("n=4000+", first_ends_first));
    wait_for_outcomes(before + 1);
    Command second(tuning("n=3000+", !first_ends_first));
    for (Command* command : {&first, &second}) {
      const Ending ending = command->finish();
      expect_carried_on(ending, (command == &first) == first_ends_first ? 3 : 12, {});
      std::ranges::copy(column(ending.result(), "/timed_us"), std::back_inserter(spans));
    }
  }
  std::sort(spans.begin(), spans.end());
  for (size_t i = 1; i < spans.size(); ++i) EXPECT_LE(spans[i - 1][1], spans[i][0]);
}

TEST_F(Faults, TheSecondCommandTakesOverFromAKilledFirst) {
  widen(12);
  Command first(tune_scale());
  wait_for_outcomes(1);
  Command second(tune_scale());
  wait_for_outcomes(4);
  const auto finished = stored_outcomes();
  first.process().signal(SIGKILL);
  expect_carried_on(second.finish(), 12, finished);
}

TEST_F(Faults, NothingCompilesWhileTheProcessorIsTimed) {
  const auto must_wait = [](const DeviceLock& holder, DeviceLock::Use held, const DeviceLock& comer,
                            DeviceLock::Use wanted) {
    std::optional<DeviceLock::Hold> hold = holder.acquire(held);
    auto arrival = std::async(std::launch::async, [&] { return comer.acquire(wanted); });
    const bool waited = arrival.wait_for(std::chrono::milliseconds(300)) == std::future_status::timeout;
    hold.reset();
    return waited;
  };
  using enum DeviceUse;
  const DeviceLock processor;
  const DeviceLock card("card");
  EXPECT_TRUE(must_wait(processor, kTime, card, kCompile));
  EXPECT_TRUE(must_wait(processor, kCompile, processor, kTime));
  EXPECT_TRUE(must_wait(card, kTime, card, kRun));
  // These would never return if they excluded each other.
  const std::array together{processor.acquire(kCompile), processor.acquire(kRun), card.acquire(kTime),
                            card.acquire(kCompile)};
}

}  // namespace
}  // namespace tunefarm::test
