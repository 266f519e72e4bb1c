// A folder of recordings as one device and one problem, and the compiles that a replay sleeps through.
#include "common/gzip.h"
#include "common/wire/convert.h"
#include "tests/support/stocked.h"
#include "worker/supervisor/discovery.h"
#include "worker/supervisor/executor.h"

namespace tunefarm::test {
namespace {

using testing::Contains;
using testing::Each;

// Returns a recording at size `x` of these values of `a`. It is fastest at a = `best`, and each compile takes
// x + a milliseconds. The value 13 does not compile.
Json recording_at(int x, const std::vector<int>& values, int best) {
  Json cache{{"device_name", "NVIDIA A100"},
             {"kernel_name", "sweep"},
             {"problem_size", {x, 32}},
             {"tune_params_keys", {"a"}}};
  for (const int a : values) {
    cache["cache"][std::to_string(a)] = {
        {"a", a},
        {"time", a == 13 ? Json("CompilationFailedConfig") : Json(x + std::abs(a - best))},
        {"compile_time", x + a}};
  }
  return cache;
}

class ReplayFolder : public Stocked {
 protected:
  // By their names, the files would be in the order 100, 20, 8.
  ReplayFolder() {
    std::filesystem::create_directories("runs/older.json");
    write({{"runs/at_8.json", dump(recording_at(8, {1, 2, 4, 13}, 1))},
           {"runs/at_20.json.gz", gzip(dump(recording_at(20, {1, 2, 3, 4, 13}, 3)))},
           {"runs/at_100.json", dump(recording_at(100, {2, 4, 13}, 4))},
           {"runs/README.md", "Three sizes."},
           {"runs/._at_8.json", "what macOS leaves beside a file"}});
  }

  static std::vector<Json> of_each_size(const Json& document, const std::string& pointer) {
    return column({{"trials", document.at("results")}}, pointer);
  }

  // Replays the folder with one more file, which is a fourth size with these changes.
  static Ending replay_with(const Json& changes) {
    Json other = recording_at(50, {1, 2}, 1);
    other.update(changes);
    write({{"runs/other.json", dump(other)}});
    return run({"tune", "--device", "replay:runs"});
  }
};

TEST_F(ReplayFolder, IsOneProblemWithASizeForEachRecording) {
  const Json tuned = replay("runs");
  EXPECT_THAT(of_each_size(tuned, "/size/problem_x"), ElementsAre(8, 20, 100));
  EXPECT_THAT(of_each_size(tuned, "/best/config/a"), ElementsAre(1, 3, 4));
  EXPECT_THAT(of_each_size(tuned, "/best/time_ms"), ElementsAre(8, 20, 100));
  EXPECT_THAT(of_each_size(tuned, "/device"), Each(tuned["results"][0]["device"]));

  // Each size tries only what it has recorded, and a compile takes as long as the first recording says.
  const Json& largest = tuned["results"][2];
  EXPECT_THAT(column(largest, "/config/a"), testing::UnorderedElementsAre(2, 4, 13));
  EXPECT_THAT(column(largest, "/compile_ms"), testing::UnorderedElementsAre(10, 12, 21));
  EXPECT_THAT(column(tuned["results"][1], "/compile_ms"), testing::UnorderedElementsAre(9, 10, 23, 12, 21));

  const Words best{"best", "sweep", "--device", "replay:runs/", "--json"};
  const Json answer = succeed(best + Words{"--size", "problem_x=20"}).json();
  EXPECT_EQ(answer["config"]["a"], 3);
  EXPECT_EQ(answer["stale"], false);
  write({{"runs/at_100.json", dump(recording_at(100, {2, 4}, 2))}});
  EXPECT_EQ(succeed(best + Words{"--size", "problem_x=20"}).json()["stale"], true);
}

TEST_F(ReplayFolder, ASizeOrAProblemChoosesAmongTheRecordings) {
  EXPECT_THAT(
      of_each_size(replay("runs", {"--size", "problem_x=100", "--size", "problem_x=20"}), "/best/time_ms"),
      ElementsAre(100, 20));
  EXPECT_THAT(of_each_size(replay("runs", {"runs/at_20.json.gz"}), "/best/time_ms"), ElementsAre(20));
  EXPECT_EQ(succeed({"space", "runs", "--json"}).json()["valid"], 4);
  EXPECT_EQ(succeed({"space", "--device", "replay:runs", "--size", "problem_x=20", "--json"}).json()["valid"],
            5);

  const Words tune{"tune", "--device", "replay:runs"};
  EXPECT_TRUE(fails(run(tune + Words{"--size", "problem_x=9"}), 2,
                    "nothing was recorded at problem_x=9 problem_y=32"));
  EXPECT_TRUE(fails(run(tune + Words{"scale.toml"}), 2, "sizes (n) do not say which recording is meant"));
}

TEST_F(ReplayFolder, AFolderOfOneFileIsThatFilesDevice) {
  std::filesystem::create_directory("one");
  std::filesystem::copy("runs/at_8.json", "one");
  EXPECT_EQ(replay("one")["results"][0]["device"], replay("runs/at_8.json")["results"][0]["device"]);
}

TEST_F(ReplayFolder, FilesThatDoNotBelongTogetherAreNamed) {
  EXPECT_TRUE(
      fails(replay_with({{"device_name", "NVIDIA H100"}}), 2,
            "other.json: a folder's recordings must have the same device, but this one has 'NVIDIA H100'"));
  EXPECT_TRUE(fails(replay_with({{"kernel_name", "conv"}}), 2, "same kernel_name, but this one has 'conv'"));
  EXPECT_TRUE(
      fails(replay_with({{"tune_params_keys", {"b"}}}), 2, "same parameters, but this one has b and"));
  EXPECT_TRUE(
      fails(replay_with({{"problem_size", 50}}), 2, "same names of sizes, but this one has problem_x and"));
  EXPECT_TRUE(fails(replay_with({{"problem_size", {20, 32}}}), 2, "at_20.json.gz are both at problem_x=20"));
  EXPECT_TRUE(fails(replay_with({{"cache", nullptr}}), 2, "other.json: it has neither the \"cache\""));
  EXPECT_TRUE(fails(run({"tune", "--device", "replay:runs/older.json"}), 2, "holds no recording"));
}

TEST_F(ReplayFolder, ADelayAndItsCompilersChangeNoResult) {
  const auto results_with = [](const Words& flags) {
    const Json tuned = replay("runs", Words{"--strategy", "exhaustive", "--compile-timeout", "1ms",
                                            "--timeout", "1ms", "--data-dir", random_token()} +
                                          flags);
    std::vector<std::vector<Json>> results;
    for (const Json& size : tuned["results"]) {
      for (const char* field : {"/config", "/status", "/time_ms", "/compile_ms"})
        results.push_back(column(size, field));
    }
    return results;
  };
  const auto at_once = results_with({});
  EXPECT_EQ(results_with({"--replay-delay", "1", "--compilers", "16"}), at_once);
  EXPECT_EQ(results_with({"--replay-delay", "1", "--compilers", "0", "--workers", "2"}), at_once);
}

TEST_F(ReplayFolder, ALabsWorkerIsChosenForTheSizesThatItHas) {
  coordinator();
  worker("runs", "0.1");
  EXPECT_THAT(of_each_size(succeed({"submit", "runs", "--wait", "--json"}).json(), "/best/config/a"),
              ElementsAre(1, 3, 4));
  const Words named{"submit", "--device", "replay:runs", "--size", "problem_x=100", "--wait", "--json"};
  EXPECT_EQ(succeed(named).result()["best"]["time_ms"], 100);

  write({{"at_9.json", dump(recording_at(9, {1, 2}, 1))}});
  EXPECT_THAT(succeed({"submit", "at_9.json", "--json"}).json()["results"], IsEmpty());
}

// The test speaks as the supervisor of a replay's runners.
class ReplayedCompiles : public ReplayFolder {
 protected:
  ReplayedCompiles() {
    setenv("TUNEFARM_EXECUTABLE", TUNEFARM_BINARY, 1);
    device_.replay.delay = 10;
  }
  ~ReplayedCompiles() override { unsetenv("TUNEFARM_EXECUTABLE"); }

  [[nodiscard]] wire::Task task_for(wire::Task::Kind kind, int64_t a, size_t size) const {
    wire::Task task;
    task.set_kind(kind);
    task.set_problem_hash(problem_.hash);
    *task.add_sizes() = to_wire(problem_.sizes.at(size));
    *task.add_configs() = to_wire(Config{{"a", Value(a)}});
    task.set_compile_limit_s(60);
    task.set_launch_limit_s(60);
    return task;
  }

  wire::Answer answer_of(Executor& executor, wire::Task task) const {
    executor.start(std::move(task), std::make_shared<const wire::Problem>(to_wire(problem_)));
    std::optional<wire::Answer> answer;
    while (!(answer = executor.poll())) executor.wait();
    return *answer;
  }

  bool sleeps_to_measure(Executor& executor, int64_t a, size_t size) const {
    return answer_of(executor, task_for(wire::Task::MEASURE, a, size)).effort().compiling_s() > 0;
  }

  DeviceSpec device_ = choose_devices({"replay:runs"}).at(0).spec;
  const Problem problem_ = load_problem(recording_files("runs"));
};

TEST_F(ReplayedCompiles, EachIsSleptOnceForAllSizesByThoseThatShareAFolder) {
  Executor device(device_, root_, root_ / "first command");
  EXPECT_TRUE(sleeps_to_measure(device, 1, 0));
  EXPECT_FALSE(sleeps_to_measure(device, 1, 1));

  Executor compiler(device.compiler().value(), root_, root_ / "first command");
  const wire::Answer built = answer_of(compiler, task_for(wire::Task::COMPILE, 2, 1));
  EXPECT_GT(built.effort().compiling_s(), 0);
  EXPECT_EQ(built.outcomes(0).compile_ms(), 10);
  EXPECT_FALSE(sleeps_to_measure(device, 2, 0));
  EXPECT_EQ(answer_of(compiler, task_for(wire::Task::COMPILE, 1, 0)).effort().compiling_s(), 0);
  EXPECT_EQ(answer_of(compiler, task_for(wire::Task::COMPILE, 13, 0)).outcomes(0).status(),
            wire::Outcome::COMPILE_ERROR);

  Executor later(device_, root_, root_ / "second command");
  EXPECT_TRUE(sleeps_to_measure(later, 2, 0));
}

TEST_F(ReplayedCompiles, ALongOneReportsItsRecordedTimeAndPassesNoLimit) {
  device_.replay.delay = 50;
  Executor device(device_, root_);
  wire::Task task = task_for(wire::Task::COMPILE, 4, 0);
  task.set_compile_limit_s(0.001);
  device.start(task, std::make_shared<const wire::Problem>(to_wire(problem_)));

  std::set<double> reports;
  std::optional<wire::Answer> answer;
  while (!(answer = device.poll())) {
    if (const std::optional<double> compiled_ms = device.compiled_ms()) reports.insert(*compiled_ms);
    device.wait();
  }
  EXPECT_EQ(answer->outcomes(0).status(), wire::Outcome::OK);
  EXPECT_THAT(reports, AllOf(Contains(testing::Gt(0)), Each(testing::Le(12))));
}

}  // namespace
}  // namespace tunefarm::test
