// How `tune` and a lab's `worker` use a machine's cores.
#include "app/local_workers.h"
#include "tests/support/lab.h"
#include "tests/support/standin.h"

namespace tunefarm::test {
namespace {

using testing::Each;

// No build ends before a second one has begun. A run notes another on the card, and any build beside it.
const Files kProgramOnACard{{"build", R"sh(#!/bin/sh
touch "$NOTES/built.$$" "$NOTES/building.$$"
until [ "$(ls "$NOTES" | grep -c built)" -ge 2 ]; do sleep 0.02; done
sleep "0.$1"
rm "$NOTES/building.$$"
)sh"},
                            {"run", R"sh(#!/bin/sh
mkdir "$NOTES/card" || touch "$NOTES/two runs"
sleep 0.01
ls "$NOTES" | grep -q building && touch "$NOTES/run beside a build"
rmdir "$NOTES/card"
echo '{"time_ms": 1}'
)sh"},
                            {"card.toml", R"toml([parameters]
TENTHS = [1, 6, 2]
[command]
device = "cuda"
files = ["build", "run"]
build = ["./build", "{TENTHS}"]
run = ["./run"]
)toml"}};

class Crews : public WithStandIn {
 protected:
  void SetUp() override {
    WithStandIn::SetUp();
    write(kProgramOnACard);
    std::filesystem::create_directory("notes");
    set("NOTES", root_ / "notes");
  }

  void start_lab(const Words& worker_flags, int workers) {
    const Words grants{"--allow-write=notes:standin", "--allow-variable=NOTES:STANDIN_*"};
    ASSERT_TRUE(says(lab_.emplace_back(Words{"coordinator", "--listen", port_.url("tcp")}), "active at"));
    ASSERT_TRUE(says(lab_.emplace_back(Words{"worker"} + grants + worker_flags), "working for", workers));
  }

  static size_t workers_in_lab() { return run({"status", "--json"}).json()["workers"].size(); }

  const Words exhaustively_{"--strategy", "exhaustive", "--json"};
  const Words card_ = Words{"card.toml", "--no-verify"} + exhaustively_;
  const Port port_;
  std::list<Command> lab_;
};

TEST_F(Crews, AProgramBuildsSideBySideAndRunsAloneOnItsCard) {
  const Json result = run(Words{"tune", "--allow-commands", "--compilers", "2"} + card_).result();
  EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "ok", "ok"));
  EXPECT_FALSE(std::filesystem::exists("notes/two runs"));
}

TEST_F(Crews, NothingBuildsWhileAWallClockRuns) {
  edit("card.toml", "[command]", "[command]\nclock = \"wall\"");
  const Json result = run(Words{"tune", "--allow-commands", "--compilers", "2"} + card_).result();
  EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "ok", "ok"));
  EXPECT_FALSE(std::filesystem::exists("notes/run beside a build"));
}

TEST_F(Crews, ALabsWorkersJoinForAProblemWithBuildsAndTakeNoOther) {
  start_lab({"--device", "command:cuda:0", "--allow-commands", "--compilers", "2"}, 1);
  EXPECT_EQ(workers_in_lab(), 1);
  const Json built = run(Words{"submit", "--wait"} + card_).result();
  EXPECT_THAT(column(built, "/status"), ElementsAre("ok", "ok", "ok"));
  EXPECT_EQ(workers_in_lab(), 2);
  EXPECT_FALSE(std::filesystem::exists("notes/two runs"));

  edit("card.toml", R"(build = ["./build", "{TENTHS}"])", "");
  edit("card.toml", R"(["./run"])", R"(["./run", "{TENTHS}"])");
  const std::vector<Json> workers = column(run(Words{"submit", "--wait"} + card_).result(), "/worker");
  EXPECT_THAT(workers, AllOf(testing::SizeIs(3), Each(workers.at(0))));
  EXPECT_EQ(workers_in_lab(), 1);
}

TEST_F(Crews, AWorkerOfSeveralGpusCompilesEachProgramOnce) {
  set("STANDIN_DEVICES", "9.0,9.0,9.0");
  edit("twice.toml", "MODE = [0]", "MODE = [0]\nTURN = \"range(12)\"");
  edit("twice.cu", "// DOES", "if (value > 1000) value = TURN;");
  start_lab({"--device", "cuda:0", "--device", "cuda:1", "--device", "cuda:2", "--compilers", "4"}, 3);
  const Json results = run(Words{"submit", "twice.toml", "--wait"} + exhaustively_).json()["results"];
  EXPECT_THAT(column(results.at(0), "/status"), AllOf(testing::SizeIs(12), Each("ok")));

  // A line is "compile PID HASH".
  std::map<std::string, int> compiles;
  for (const std::string& line : lines_of("compiles")) ++compiles[line.substr(line.rfind(' '))];
  EXPECT_THAT(compiles, AllOf(testing::SizeIs(testing::Ge(12)), Each(testing::Pair(testing::_, 1))));
}

class WorkerCounts : public Sandbox {
 protected:
  WorkerCounts() { write(kProgramOnACard); }

  static ChosenDevice device_of(const std::string& backend, const std::string& type, int64_t gibibytes = 80) {
    ChosenDevice device{
        .spec = {.id = DeviceId::parse(backend)},
        .descriptor = {
            .vendor = "nvidia", .type = type, .backend = backend, .limits = {.max_buffer = gibibytes << 30}}};
    if (type == "gpu" && backend != kCommandBackend) device.compiler = device.spec;
    return device;
  }

  static size_t workers_of_first(const std::vector<ChosenDevice>& devices, const std::string& file,
                                 const std::vector<Sizes>& sizes = {}) {
    return app::workers_for(load_problem(ProblemFiles::on_disk(file), {.sizes = sizes}),
                            devices[0].descriptor, devices, 16);
  }

  const ChosenDevice cpu_ = device_of("opencl", "cpu");
  const ChosenDevice gpu_ = device_of("opencl", "gpu");
  const ChosenDevice programs_ = device_of(kCommandBackend, "gpu");
};

TEST_F(WorkerCounts, DevicesThatBuildAProblemShareTheCoresAsFarAsMemoryGoes) {
  EXPECT_EQ(workers_of_first({cpu_, gpu_, programs_}, "scale.toml"), 16);
  EXPECT_EQ(workers_of_first({cpu_}, "scale.toml", {{{"n", int64_t{1} << 40}}}), 1);
  EXPECT_EQ(workers_of_first({gpu_}, "scale.toml"), 1);
  EXPECT_EQ(workers_of_first({programs_, programs_, cpu_}, "card.toml"), 8);

  edit("card.toml", "run = ", "serve = ");
  EXPECT_EQ(workers_of_first({programs_}, "card.toml"), 13);
  EXPECT_EQ(workers_of_first({device_of(kCommandBackend, "gpu", 4)}, "card.toml"), 1);
}

TEST_F(WorkerCounts, ATunesGpusHaveAllCompilersBetweenThem) {
  const Problem problem = load_problem(ProblemFiles::on_disk("scale.toml"));
  Words shares;
  for (const Words& flags :
       app::worker_flags_for({gpu_, cpu_, gpu_, gpu_}, {.compilers = 16}, problem, root_)) {
    if (flags.back().starts_with("--compilers")) shares.push_back(flags.back());
  }
  EXPECT_THAT(shares, ElementsAre("--compilers=6", "--compilers=5", "--compilers=5"));
}

}  // namespace
}  // namespace tunefarm::test
