// Cards that several processes want: contexts, exclusive-process mode, MIG and MPS, against the stand-in
// driver.
#include <sys/un.h>

#include "tests/support/lab.h"
#include "tests/support/standin.h"

namespace tunefarm::test {
namespace {

using testing::Each;
using testing::EndsWith;
using testing::StartsWith;

// A user's program that has a context on its card for as long as it answers requests.
constexpr const char* kProgramWithAContext = R"py(import ctypes, sys, time
cuda = ctypes.CDLL("libcuda.so.1")
context = ctypes.c_void_p()
if error := cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0):
    sys.exit(f"no context: {error}")
if sys.argv[1] == "hold":
    print("holding", flush=True)
    while not (error := cuda.cuDeviceGetCount(ctypes.byref(ctypes.c_int()))):
        time.sleep(0.02)
    sys.exit(f"lost: {error}")
for request in sys.stdin:
    print('{"time_ms": 1}', flush=True)
)py";

class SharedCards : public WithStandIn {
 protected:
  void SetUp() override {
    WithStandIn::SetUp();
    write({{"program.py", kProgramWithAContext}, {"program.toml", R"toml([parameters]
MODE = [0, 1]
[command]
device = "cuda"
files = ["program.py"]
run = ["python3", "program.py", "{MODE}"]
)toml"}});
  }

  void start_lab(const Words& worker_flags, const Words& devices) {
    ASSERT_TRUE(says(lab_.emplace_back(Words{"coordinator", "--listen", port_.url("tcp")}), "active at"));
    const Command& worker = lab_.emplace_back(Words{"worker"} + worker_flags);
    for (const std::string& device : devices) ASSERT_TRUE(says(worker, "/" + device + ": working for"));
  }

  // Starts somebody else's job, and waits until it has its context.
  void start_stranger() {
    const File log("stranger.log", O_WRONLY | O_CREAT | O_TRUNC);
    stranger_.emplace(ChildOptions{"python3", {"python3", "program.py", "hold"}, log.fd(), log.fd()});
    ASSERT_TRUE(eventually([] { return read_file("stranger.log", 4096).starts_with("holding"); }));
  }

  // Plays MPS's control daemon, with a socket that only listens.
  void start_mps() {
    set("CUDA_MPS_PIPE_DIRECTORY", root_);
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = "control"};
    mps_ = File(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    ASSERT_EQ(bind(mps_.fd(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
    ASSERT_EQ(listen(mps_.fd(), 1), 0);
  }

  // Has a tool that only runs its program stand in for compute-sanitizer.
  void install_sanitizer() {
    std::filesystem::create_directory("tool");
    write({{"tool/compute-sanitizer", R"(#!/bin/sh
while [ "${1#--}" != "$1" ]; do
  if [ "$1" = --log-file ]; then log=$2; fi
  shift 2
done
"$@"
printf '========= ERROR SUMMARY: 0 errors\n========= RACECHECK SUMMARY: 0 hazards displayed\n' >"$log"
)"}});
    std::filesystem::permissions("tool/compute-sanitizer", std::filesystem::perms::owner_all);
    set("TUNEFARM_COMPUTE_SANITIZER", root_ / "tool/compute-sanitizer");
  }

  // A line is "made UUID pid=PID others=COUNT".
  [[nodiscard]] bool has_no_context() const {
    return std::ranges::none_of(lines_of("contexts", "made"), [](const std::string& line) {
      return std::filesystem::exists("/proc/" + std::string(split(line, ' ').at(2).substr(4)));
    });
  }

  void expect_one_context_at_a_time() const {
    EXPECT_THAT(lines_of("contexts"), AllOf(Not(IsEmpty()), Each(EndsWith(" others=0"))));
  }

  static std::vector<Json> statuses_of(const Ending& ending) { return column(ending.result(), "/status"); }

  static Words cuda_devices(const char* field) {
    Words values;
    const Json found = run({"devices", "--json"}).json();
    for (const Json& device : found.at("devices")) {
      if (device.value("id", "").starts_with("cuda")) values.push_back(device.at(field));
    }
    return values;
  }

  const Words program_{"program.toml", "--no-verify", "--strategy", "exhaustive", "--json"};
  const std::string card_ = "cuda:GPU-c057a0d1";
  const Port port_;
  std::list<Command> lab_;
  std::optional<Child> stranger_;
  File mps_;
};

class InEachComputeMode : public SharedCards, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(SharedCards, InEachComputeMode, testing::Values("DEFAULT", "EXCLUSIVE_PROCESS"));

TEST_P(InEachComputeMode, ADefaultWorkerHasOneContextAtATimeAndNoneWhileIdle) {
  set("STANDIN_COMPUTE_MODE", GetParam());
  install_sanitizer();
  edit("twice.toml", "MODE = [0]", "MODE = [0, 1, 2]");
  edit("twice.cu", "// DOES", "if (MODE == 1) __trap();");
  start_lab({"--allow-commands"}, {card_, "command:" + card_});

  Command kernel({"submit", "twice.toml", "--strategy", "exhaustive", "--wait", "--json"});
  Command program(Words{"submit", "--wait"} + program_);
  Command doctor({"doctor", "--data-dir", "doctor"});
  const Ending tuned = tune_twice({"--workers", "2", "--data-dir", "guest"});
  EXPECT_THAT(statuses_of(tuned), ElementsAre("ok", "crash", "ok"));
  const Ending submitted = kernel.finish();
  EXPECT_THAT(statuses_of(submitted), ElementsAre("ok", "crash", "ok"));
  EXPECT_THAT(submitted.out, HasSubstr("memcheck at"));
  EXPECT_THAT(statuses_of(program.finish()), ElementsAre("ok", "ok"));
  EXPECT_THAT(doctor.finish().out, testing::ContainsRegex("ok +cuda:0 .* builds and runs a kernel"));

  // A worker that has just opened the card leaves it unasked, and comes back for work.
  edit("twice.cu", "MODE == 1", "MODE == 3");
  lab_.emplace_back(Words{"worker", "--device", "cuda", "--name", "late"});
  ASSERT_TRUE(says(lab_.back(), "working for"));
  EXPECT_TRUE(eventually([&] { return has_no_context(); }));
  EXPECT_THAT(statuses_of(run({"submit", "twice.toml", "--strategy", "exhaustive", "--wait", "--json"})),
              Each("ok"));
  expect_one_context_at_a_time();
}

TEST_F(SharedCards, AnExclusiveCardHasOneServerAtATime) {
  set("STANDIN_COMPUTE_MODE", "EXCLUSIVE_PROCESS");
  edit("program.toml", "run =", "serve =");
  EXPECT_THAT(statuses_of(run(Words{"tune", "--allow-commands", "--workers", "2"} + program_)),
              ElementsAre("ok", "ok"));
  expect_one_context_at_a_time();
}

TEST_F(SharedCards, AnExclusiveCardThatAnotherHoldsBlamesNoVariant) {
  set("STANDIN_COMPUTE_MODE", "EXCLUSIVE_PROCESS");
  start_stranger();
  EXPECT_TRUE(fails(tune_twice(), 1, "exclusive-process mode, and another process holds it"));
  EXPECT_TRUE(fails(run(Words{"tune", "--allow-commands"} + program_), 1, "TUNEFARM_MODE=record"));

  start_lab({"--device", "cuda"}, {});
  EXPECT_TRUE(says(lab_.back(), "another process holds it"));
  stranger_.reset();
  EXPECT_THAT(statuses_of(run({"submit", "twice.toml", "--wait", "--json"})), ElementsAre("ok"));

  set("STANDIN_COMPUTE_MODE", "PROHIBITED");
  EXPECT_THAT(run({"doctor"}).out, HasSubstr("its compute mode prohibits all contexts"));
}

TEST_F(SharedCards, ABuiltInTakesCudaOnALabUnlessToldOtherwise) {
  start_lab({}, {card_, "opencl:0"});
  const auto submit = [](const Words& flags) {
    return run(Words{"submit", "axpy", "--size", "n=256", "--budget", "1", "--wait", "--json"} + flags);
  };
  const auto backend_of = [](const Ending& ending) {
    EXPECT_EQ(ending.json().at("results").size(), 1);
    return ending.result().at("device").at("backend");
  };
  const Ending usual = submit({});
  EXPECT_EQ(backend_of(usual), "cuda");
  EXPECT_THAT(usual.err, AllOf(HasSubstr("tunes axpy-cuda"), HasSubstr("--device opencl")));
  EXPECT_EQ(backend_of(submit({"--device", "opencl"})), "opencl");
  EXPECT_EQ(backend_of(submit({"--type", "cpu"})), "opencl");
}

TEST_F(SharedCards, ABuiltInTakesCudaLocallyAndIsFoundByItsPlainName) {
  const auto backend_of = [](const Words& words) {
    return run(words + Words{"--json"}).result().at("device").at("backend");
  };
  const auto answering = [](const Words& flags = {}) {
    return run(Words{"best", "axpy", "--json"} + flags).json().at("problem");
  };
  const Words tune{"tune", "axpy", "--size", "n=256", "--budget", "1"};
  EXPECT_EQ(backend_of(tune), "cuda");
  EXPECT_EQ(run({"compare", "axpy", "axpy"}).code, 0);
  EXPECT_THAT(run({"export", "axpy", "--format", "csv"}).out, HasSubstr("cuda"));

  EXPECT_EQ(backend_of(tune + Words{"--device", "opencl"}), "opencl");
  EXPECT_EQ(answering(), "axpy-cuda");
  EXPECT_EQ(answering({"--device", "opencl"}), "axpy");
  EXPECT_EQ(answering({"--model", "H100"}), "axpy-cuda");
  EXPECT_EQ(answering({"--model", "Radeon RX 7900 XTX"}), "axpy");
  EXPECT_THAT(run({"export", "axpy", "--vendor", "nvidia"}).out, HasSubstr("axpy-cuda"));
  EXPECT_EQ(run({"export", "axpy", "--output", "axpy.h"}).code, 0);
  EXPECT_THAT(run({"profiles", "axpy", "--json"}).out,
              AllOf(HasSubstr("\"axpy\""), HasSubstr("\"axpy-cuda\"")));
  EXPECT_THAT(run({"check", "axpy", "--sample", "1", "--json"}).out, HasSubstr("axpy-cuda"));
  EXPECT_EQ(backend_of({"recheck", "axpy", "--budget", "1"}), "cuda");
  EXPECT_THAT(run({"export", "axpy"}).out, HasSubstr("axpy-cuda"));

  set("CUDA_VISIBLE_DEVICES", "");
  EXPECT_EQ(backend_of(tune), "opencl");
  EXPECT_EQ(answering(), "axpy");
}

TEST_F(SharedCards, ASandboxKeepsCompiledProgramsForOtherSizesButNotForOtherFiles) {
  const auto programs_after = [&](const char* size) {
    EXPECT_THAT(statuses_of(tune_twice({"--sandbox", "--data-dir", "data", "--size", size})),
                ElementsAre("ok"));
    return std::distance(std::filesystem::directory_iterator("data/cubins"), {});
  };
  const auto of_one_problem = programs_after("n=1000");
  EXPECT_EQ(programs_after("n=2000"), of_one_problem);
  edit("twice.toml", "[sizes]", "# Somebody else's problem.\n[sizes]");
  EXPECT_EQ(programs_after("n=3000"), of_one_problem + 2) << "the variant and the reference";
}

TEST_F(SharedCards, MigInstancesGoByTheirNames) {
  set("STANDIN_DEVICES", "9.0/2");
  const Words uuids = cuda_devices("uuid");
  ASSERT_THAT(uuids, ElementsAre(StartsWith("MIG-"), StartsWith("MIG-")));
  const Json result = tune_twice({"--device", "cuda:" + uuids[1].substr(0, 8)}).result();
  EXPECT_THAT(column(result, "/conditions/clock_mhz"), ElementsAre(1800));
  EXPECT_THAT(lines_of("contexts"), Each(HasSubstr(uuids[1])));

  // PyTorch gives a UUID without its prefix, so its callers write that of a card.
  const Words as_pytorch_names_it{"--device", "cuda:GPU-" + uuids[1].substr(4)};
  EXPECT_THAT(statuses_of(run(Words{"tune", "--allow-commands"} + program_ + as_pytorch_names_it)),
              Each("ok"));
  EXPECT_THAT(lines_of("contexts"), Each(HasSubstr(uuids[1])));
  EXPECT_TRUE(fails(tune_twice({"--objective", "energy"}), 2, "tells no energy"));

  set("STANDIN_DRIVER", "12040");
  EXPECT_THAT(cuda_devices("uuid"), ElementsAre(uuids[0]));
  set("CUDA_VISIBLE_DEVICES", uuids[1]);
  EXPECT_THAT(cuda_devices("uuid"), ElementsAre(uuids[1]));
}

TEST_F(SharedCards, LikeCardsShareAProfileInAnyMode) {
  set("STANDIN_DEVICES", "9.0,9.0");
  const Json tuned = tune_twice({"--device", "cuda:0"}).result();
  set("STANDIN_COMPUTE_MODE", "EXCLUSIVE_PROCESS");
  const Json again = tune_twice({"--device", "cuda:1"}).result();
  EXPECT_EQ(again.at("device"), tuned.at("device"));
  EXPECT_EQ(again.at("stored_trials"), 1);

  start_mps();
  const Json best = run({"best", "twice", "--device", "cuda:1", "--json"}).json();
  EXPECT_EQ(best.at("match"), "exact");
  EXPECT_EQ(best.at("stale"), false);
}

TEST_F(SharedCards, MpsIsRefusedAsAFaultEndsOtherJobs) {
  set("STANDIN_COMPUTE_MODE", "EXCLUSIVE_PROCESS");
  start_mps();
  start_stranger();
  edit("twice.cu", "// DOES", "if (MODE == 1) __trap();");
  EXPECT_TRUE(fails(tune_twice(), 1, "--allow-mps"));
  EXPECT_TRUE(fails(run({"worker", "--device", "cuda"}), 1, "--allow-mps"));
  const Ending worker = run({"worker", "--exit-when-idle", "1s", "--allow-commands"});
  EXPECT_THAT(worker.err, HasSubstr("is shared through MPS"));
  EXPECT_THAT(run({"doctor"}).out, HasSubstr("is shared through MPS"));
  show_card_to_opencl();
  EXPECT_TRUE(fails(run(tune_scale()), 1, "--allow-mps"));
  set("STANDIN_DRIVER", "12000");
  EXPECT_TRUE(fails(run(Words{"tune", "--allow-commands"} + program_), 1, "--allow-mps"));
  unsetenv("STANDIN_DRIVER");
  EXPECT_THAT(lines_of("contexts"), testing::SizeIs(1));

  EXPECT_THAT(statuses_of(tune_twice({"--allow-mps"})), ElementsAre("ok"));
  EXPECT_FALSE(stranger_->wait(0));
  edit("twice.toml", "MODE = [0]", "MODE = [0, 1]");
  set("TUNEFARM_ALLOW_MPS", "1");
  tune_twice();
  EXPECT_TRUE(eventually([] { return read_file("stranger.log", 4096).ends_with("lost: 719\n"); }));
}

}  // namespace
}  // namespace tunefarm::test
