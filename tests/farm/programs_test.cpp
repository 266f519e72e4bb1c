// Users' own programs in place of kernels.
#include "tests/support/lab.h"
#include "tests/support/standin.h"

namespace tunefarm::test {
namespace {

// It copies x to out, and says that this took $2 ms, unless $1 tells it to misbehave.
const std::string kCopyScript = R"sh(#!/bin/sh
case $1 in
  hangs) sleep 1000 & sleep 1000 ;;
  forks) sleep 1000 & setsid sh -c 'sleep 1000 & sleep 1000' & touch "$TMPDIR/litter" ;;
  garbage) cp x.bin out.bin; head -c 3000 x.bin; exit ;;
  endless) exec yes ;;
  shouts) exec yes >&2 ;;
  wrong) cp x.bin out.bin; printf 1234 | dd of=out.bin bs=4 seek=7 conv=notrunc 2>/dev/null; echo '{"time_ms": 0.1}'; exit ;;
  lazy) echo '{"time_ms": 0.1}'; exit ;;
  short) head -c 8 x.bin >out.bin; echo '{"time_ms": 0.1}'; exit ;;
  scribbles) cp x.bin out.bin; echo >>x.bin; echo '{"time_ms": 0.1}'; exit ;;
  instant) cp x.bin out.bin; echo '{"time_ms": 0}'; exit ;;
  crashes) kill -SEGV $$ ;;
  fails) echo 'no luck' >&2; exit 3 ;;
  declines) echo '{"status": "over_limits", "error": "too big"}'; exit 1 ;;
  small) [ "$(wc -c <x.bin)" = 400 ] || { echo '{"time_ms": 0.1}'; exit; } ;;
  *) printf '[%s]\n' "$1" >>"$SEEN" ;;
esac
cp x.bin out.bin
echo 'a line of its own'
echo "{\"time_ms\": [$2, $2, $2], \"metrics\": {\"gain\": $((1000 + $2)), \"loss\": $((2 - $2))}}"
)sh";

const std::string kCopyToml = R"toml([sizes]
n = 100
[parameters]
MODE = ["plain"]
MS = [2]
[command]
files = ["copy"]
run = ["./copy", "{MODE}", "{MS}"]
[arguments]
x = { type = "float32", count = "n", access = "read" }
out = { type = "float32", count = "n", access = "write" }
[verify]
sizes = [{ n = 3 }]
reference = { run = ["cp", "x.bin", "out.bin"] }
)toml";

class Programs : public Lab {
 protected:
  Programs() {
    write({{"copy", kCopyScript}, {"copy.toml", kCopyToml}});
    setenv("SEEN", (root_ / "seen").c_str(), 1);
  }

  static Words tune_copy(const Words& more = {}) {
    return Words{"tune", "copy.toml", "--allow-commands", "--strategy", "exhaustive", "--json"} + more;
  }

  [[nodiscard]] bool has_process(const std::string& command_line) const {
    return std::ranges::any_of(processes(),
                               [&](const auto& each) { return each.second.starts_with(command_line); });
  }
};

TEST_F(Programs, EachMisbehaviourCostsOneTrialAndLeavesNothingBehind) {
  const std::vector<std::array<std::string, 3>> cases{
      {"plain", "ok", ""},
      {"hangs", "timeout", "over 1 s"},
      {"forks", "ok", ""},
      {"garbage", "launch_error", "no JSON object"},
      {"endless", "launch_error", "more than the limit of 16 MiB"},
      {"shouts", "launch_error", "more than the limit of 16 MiB"},
      {"wrong", "wrong_result", "out[7] is"},
      {"lazy", "wrong_result", "never written"},
      {"short", "wrong_result", "out.bin has 8 bytes"},
      {"scribbles", "wrong_result", "x.bin has 401 bytes"},
      {"instant", "launch_error", "a time of 0"},
      {"crashes", "crash", "signal 11"},
      {"fails", "launch_error", "exit code 3\nno luck"},
      {"declines", "over_limits", "too big"},
      {"small", "wrong_result", "at n=3"}};
  Json modes;
  for (const auto& each : cases) modes.push_back(each[0]);
  edit("copy.toml", R"(["plain"])", dump(modes));
  const Json result = run(tune_copy({"--timeout", "1s"})).result();
  ASSERT_EQ(result["trials"].size(), cases.size());
  for (size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(result["trials"][i]["status"], cases[i][1]) << cases[i][0];
    EXPECT_THAT(result["trials"][i].value("evidence", ""), HasSubstr(cases[i][2])) << cases[i][0];
  }
  EXPECT_FALSE(has_process("sleep"));
  EXPECT_TRUE(std::filesystem::is_empty("tunefarm/scratch"));
}

TEST_F(Programs, NothingOutlivesAKilledTune) {
  edit("copy.toml", "plain", "hangs");
  Command& tuning = start(tune_copy({"--timeout", "1h"}));
  ASSERT_TRUE(eventually([&] { return has_process("sleep"); }));
  tuning.process().kill();
  EXPECT_TRUE(eventually([&] { return !has_process("sleep"); }));
}

TEST_F(Programs, ValuesArriveAsText) {
  write({{"x", "precious"}});
  const Words values{"; rm x", "$(rm x) `rm x`", "a \"b\" \\ /* 'c'", "{n}", "*"};
  edit("copy.toml", R"(["plain"])", dump(values));
  EXPECT_THAT(column(run(tune_copy()).result(), "/status"), AllOf(testing::SizeIs(5), testing::Each("ok")));
  for (const std::string& value : values)
    EXPECT_THAT(read_file("seen", 1 << 20), HasSubstr("[" + value + "]\n"));
  EXPECT_EQ(read_file("x", 100), "precious");
}

TEST_F(Programs, AMetricIsTheObjectiveOrABound) {
  edit("copy.toml", "MS = [2]", "MS = [1, 2, 3, 4]");
  const auto winner_with = [&](const std::string& aims) {
    write({{"aimed.toml", replaced(read_file("copy.toml", 9999), "[arguments]", aims + "\n[arguments]")}});
    return run({"tune", "aimed.toml", "--allow-commands", "--json"}).result()["best"];
  };
  EXPECT_EQ(winner_with("")["config"]["MS"], 1);
  EXPECT_EQ(winner_with("maximize = 'gain'")["metrics"]["gain"], 1004) << "by a thousandth";
  EXPECT_EQ(winner_with("minimize = 'loss'")["metrics"]["loss"], -2);
  EXPECT_EQ(winner_with("minimize = 'loss'\nbounds = ['time_ms < 3']")["metrics"]["loss"], 0);
  EXPECT_EQ(winner_with("bounds = ['gain > 1002']")["config"]["MS"], 3);
  EXPECT_EQ(run({"best", "aimed", "--json"}).json()["metrics"]["gain"], 1003);
  ASSERT_EQ(run({"export", "--output", "all.json"}).code, 0);
  ASSERT_EQ(run({"import", "all.json", "--data-dir", "other"}).code, 0);
  EXPECT_EQ(run({"best", "aimed", "--json", "--data-dir", "other"}).json()["metrics"]["gain"], 1003);
  edit("copy.toml", "[arguments]", "minimize = 'lost'\n[arguments]");
  EXPECT_TRUE(fails(run(tune_copy()), 1, "the reply has no metric 'lost'"));
}

TEST_F(Programs, AServerAnswersManyRequestsAndIsReplacedWhenItDies) {
  write({{"copy", R"sh(#!/bin/sh
echo started >>"$SEEN"
while read -r request; do
  case $request in *dies*) exit ;; *chats*) echo hello; continue ;; esac
  cp x.bin elsewhere
  echo '{"time_ms": 1, "outputs": {"out": "elsewhere"}}'
done
)sh"}});
  edit("copy.toml", R"(run = ["./copy", "{MODE}", "{MS}"])", R"(serve = ["./copy"])");
  edit("copy.toml", R"(["plain"])", R"(["a", "dies", "b", "chats", "c", "d"])");
  EXPECT_THAT(column(run(tune_copy()).result(), "/status"),
              ElementsAre("ok", "launch_error", "ok", "launch_error", "ok", "ok"));
  EXPECT_EQ(read_file("seen", 999), "started\nstarted\nstarted\n");
}

TEST_F(Programs, TheWallClockTimesAProgramThatSaysNothing) {
  write({{"nap.toml",
          "[parameters]\nS = [0.2, 0.0]\n[command]\nrun = ['sh', 'nap', '{S}']\nfiles = ['nap']\nclock = "
          "'wall'"},
         {"nap", R"(sleep $1; echo '{"rows": 1, "status": "fine"}')"}});
  const Json result = run({"tune", "nap.toml", "--allow-commands", "--no-verify", "--json"}).result();
  EXPECT_GE(result["trials"][0]["time_ms"], 200);
  EXPECT_EQ(result["trials"][1]["status"], "ok");
}

TEST_F(Programs, OnlyWorkersWithTheFlagAreSentOneAndTheExampleTunesOnTwo) {
  const Words submit{"submit", TUNEFARM_SOURCE "/examples/loop_nest/loop_nest.toml", "--size", "n=64",
                     "--json"};
  EXPECT_TRUE(fails(run({"tune", "copy.toml"}), 2, "give --allow-commands"));
  EXPECT_TRUE(fails(run({"worker", "--device", "command"}), 2, "--allow-commands"));
  coordinator();
  ASSERT_TRUE(says(start({"worker", "--name", "wary"}), "working for"));
  const Json waiting = run(submit).json();
  EXPECT_THAT(waiting["results"], IsEmpty());
  ASSERT_EQ(run({"pause", "loop_nest"}).code, 0);
  for (const char* name : {"one", "two"})
    ASSERT_TRUE(
        says(start({"worker", "--name", name, "--device", "command", "--allow-commands"}), "working for"));
  ASSERT_EQ(run({"resume", "loop_nest"}).code, 0);

  const Json result = run(submit + Words{"--wait"}).result();
  EXPECT_THAT(column(result, "/status"), AllOf(testing::SizeIs(16), testing::Each("ok")));
  std::set<std::string> workers;
  for (const Json& worker : column(result, "/worker")) workers.insert(worker.get<std::string>().substr(0, 3));
  EXPECT_THAT(workers, ElementsAre("one", "two"));
  for (const Words& device : {Words(), Words{"--device", "opencl"}}) {
    const Json answer = run(Words{"best", "loop_nest", "--size", "n=64", "--json"} + device).json();
    EXPECT_EQ(answer["config"], result["best"]["config"]);
    EXPECT_EQ(answer["match"], "exact");
    EXPECT_EQ(answer["stale"], false);
  }
}

TEST_F(Programs, WhatWasMissingIsTriedAgainAndAFailureCanBeReproduced) {
  edit("copy", "case $1 in", "[ -e \"$SEEN\" ] || { echo \"no tool for $1\" >&2; exit 1; }\ncase $1 in");
  edit("copy.toml", "plain", "it's; $(odd)");
  const Json failed = run(tune_copy()).result()["trials"][0];
  ASSERT_EQ(run({"reproduce", failed["id"], "--output", "bug"}).code, 0);
  const File log("log", O_WRONLY | O_CREAT);
  EXPECT_NE(Child({"make", {"make", "-C", "bug"}, log.fd(), log.fd()}).wait_for_end(), 0);
  EXPECT_THAT(read_file("log", 9999), HasSubstr("no tool for it's; $(odd)"));
  write({{"seen", ""}});
  EXPECT_THAT(column(run(tune_copy()).result(), "/status"), ElementsAre("ok"));
  EXPECT_THAT(run({"export", "copy", "--format", "csv"}).out,
              AllOf(HasSubstr("metric.gain"), HasSubstr("1002")));
}

TEST_F(Programs, MistakesNameTheirPlace) {
  const std::vector<std::array<std::string, 3>> cases{
      {R"(["./copy", "{MODE}", "{MS}"])", R"("./copy a b")", "copy.toml:8: 'run' is a list of arguments"},
      {"{MS}", "{MZ}", "copy.toml:8: in"},
      {R"(["copy"])", R"(["../copy"])", "copy.toml:7: '../copy' must lie in the problem's folder"},
      {R"(["copy"])", R"(["cop"])", "copy.toml:7: there is no file"},
      {"[arguments]", "serve = ['a']\n[arguments]", "either 'run'"},
      {"[arguments]", "device = 'cuda'\n[arguments]", "are for an NVIDIA GPU"},
      {"[sizes]", "source = 'scale.cl'\n[sizes]", "copy.toml:1: 'source' is for kernels"},
      {R"("cp", "x.bin")", R"("cp", "y.bin")", "copy.toml:14: the reference fails at n=100: cp ended with"},
      {R"("cp", "x.bin", "out.bin")", R"("true")", "the expected 'out' holds no number"}};
  for (const auto& [from, to, message] : cases) {
    write({{"copy.toml", replaced(kCopyToml, from, to)}});
    EXPECT_TRUE(fails(run(tune_copy({"--device", "command"})), 2, message));
  }
}

TEST_F(WithStandIn, ACommandIsShownItsCardAndStoredUnderIt) {
  write({{"card.toml", R"toml([command]
device = "cuda"
run = ["sh", "-c", "echo $CUDA_VISIBLE_DEVICES $TUNEFARM_DEVICE >&2; exit 1"]
)toml"}});
  const Json card = run({"devices", "--json"}).json()["devices"].back();
  const Json result = run({"tune", "card.toml", "--allow-commands", "--no-verify", "--json"}).result();
  EXPECT_EQ(result["device"]["model"], card["model"]);
  EXPECT_THAT(result["trials"][0].value("evidence", ""),
              HasSubstr(card.value("uuid", "?") + " " + card.value("id", "?")));
}

}  // namespace
}  // namespace tunefarm::test
