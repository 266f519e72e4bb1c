// What stored data depends on, and so must never move: hashes, ids, Redis keys and the trials that a seed
// gives. Each test prints such values as lines, and holds them against a file in tests/fixtures/golden.
// A difference means that users' results would no longer be found, or their campaigns no longer resumed.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

#include "common/system.h"
#include "db/run_ids.h"
#include "db/schema.h"
#include "problem/plan.h"
#include "tests/support/simulation.h"
#include "tests/support/spaces.h"

namespace tunefarm::test {
namespace {

class Golden : public testing::Test {
 protected:
  template <class... Values>
  void pin(fmt::format_string<Values...> format, Values&&... values) {
    lines_ += fmt::format(format, std::forward<Values>(values)...) + "\n";
  }

  // Where they differ, today's lines are left in the temporary folder, for `diff`.
  void expect_as_in(const std::string& name) {
    const std::string expected = read_file(TUNEFARM_SOURCE "/tests/fixtures/golden/" + name, 1 << 20);
    if (lines_ != expected) std::ofstream(testing::TempDir() + name) << lines_;
    EXPECT_EQ(lines_, expected) << "today's lines are in " << testing::TempDir() << name;
  }

  static Descriptor device_on(const std::string& backend) {
    Descriptor device = small_gpu();
    device.backend = backend;
    return device;
  }

  static Problem load(const std::string& main, const Files& all, const ProblemOverrides& overrides = {}) {
    ProblemFiles files("", main);
    for (const auto& [path, contents] : all) files.add(path, contents);
    return load_problem(files, overrides);
  }

  void pin_problem(const std::string& label, const Problem& problem, const std::string& backend) {
    pin("{}: name {}", label, problem.name);
    pin("{}: problem {}", label, problem.hash);
    pin("{}: source {}", label, problem.source_hash.stored());
    pin("{}: recipe {}", label, problem.recipe_hash);
    const Descriptor device = device_on(backend);
    const Space space = space_of(problem, problem.sizes.at(0), &device);
    const Config baseline = space.config_at(opening_of(problem, space).baseline);
    for (const Sizes& sizes : problem.sizes_to_check(problem.sizes.at(0))) {
      pin("{}: trial {} at '{}' {}", label, to_string(baseline), to_string(sizes),
          trial_key(problem, sizes, baseline, device));
    }
  }

  // Some configurations crash, and some fast ones are wrong: at once, or only at another size.
  static Outcome with_traps(const Config& config, const wire::Task& task) {
    const uint64_t trap = Hasher().add("golden").add(to_string(config)).seed() % 16;
    if (trap == 0) return failure(Status::kCrash, "signal 11");
    if (trap == 1 || (trap == 2 && task.kind() == wire::Task::CHECK))
      return failure(Status::kWrongResult, "out[0]");
    return trap == 2 ? timed(0.5) : rugged(config, task);
  }

  static std::string joined(const std::vector<std::string>& words) {
    return fmt::format("{}", fmt::join(words, "; "));
  }

 private:
  std::string lines_;
};

TEST_F(Golden, DeviceClasses) {
  for (const char* backend : {"opencl", "cuda", "command", "replay", "import", "sim"})
    pin("{}: {}", backend, device_on(backend).device_class());
  for (const NamedLimit& limit : named_limits()) {
    Descriptor device = small_gpu();
    device.limits.*limit.member += 1;
    pin("one more of {}: {}", limit.name, device.device_class());
  }
  Descriptor device = small_gpu();
  device.vendor = device.type = device.generation = "other";
  pin("another vendor, type and generation: {}", device.device_class());
  device.driver = "2.0";
  pin("another driver: {}", device.device_class());
  expect_as_in("device_classes.txt");
}

TEST_F(Golden, HashesOfKernels) {
  pin_problem("opencl", load_scale(), "opencl");
  pin_problem("another size", load_scale({}, {.sizes = {{{"n", 64}}}}), "opencl");
  pin_problem("unverified", load_scale({}, {.verify = false}), "opencl");
  pin_problem("cold cache", load_scale({}, {.method = {.cold_cache = true}}), "opencl");

  // The flattened source is hashed, so each way of reading C must keep its bytes.
  const std::string awkward =
      "\xEF\xBB\xBF#pragma once\r\n// a comment \\\r\nthat goes on\r\n#define FACTOR /* two */ 2\r\n"
      "#if 0\r\n#include \"absent.h\"\r\n#endif\r\n#include \"inner.h\"\r\n#include \"inner.h\"\r\n";
  pin_problem("awkward source",
              load_scale({{"factor.h", awkward}, {"inner.h", "#pragma once\n#define INNER \"/*\""}}),
              "opencl");

  const Files cuda{
      {"sum.cu", "template <int N> __global__ void sum(int n, const float* x, float* total) {}\n"},
      {"sum.toml", R"toml(name = "sum"
source = "sum.cu"
[sizes]
n = "2**10"
[parameters]
THREADS = [64, 128]
WITH_CUB = [false, true]
[arguments]
n = { type = "int32", value = "n" }
x = { type = "float32", count = "n", access = "read", fill = { random = [1, 2] } }
total = { type = "float32", count = 1, access = "write" }
[[launch]]
kernel = "sum<THREADS>"
arguments = ["n", "x", "total"]
block = ["THREADS"]
grid = [4]
[verify]
tolerance.total = { rtol = 1e-5, atol = 0 }
sizes = [{ n = 9 }]
[verify.reference]
kernel = "sum<1>"
arguments = ["n", "x", "total"]
block = [1]
grid = [1]
)toml"}};
  pin_problem("cuda", load("sum.toml", cuda), "cuda");
  pin_problem("energy", load("sum.toml", cuda, {.method = {.objective = "energy"}}), "cuda");
  expect_as_in("kernel_hashes.txt");
}

TEST_F(Golden, HashesOfOtherKindsOfProblem) {
  const Files program{{"loop.c", "int main() {}\n"}, {"loop.toml", R"toml(name = "loop"
[sizes]
n = 256
[parameters]
TILE = [32, 256]
LEVEL = ["-O2", "-O3"]
[command]
files = ["loop.c"]
build = ["cc", "{LEVEL}", "-DTILE={TILE}", "loop.c", "-o", "loop"]
run = ["./loop", "{n}"]
[arguments]
a = { type = "float32", count = "n", access = "read" }
c = { type = "float32", count = "n", access = "write" }
[verify]
sizes = [{ n = 37 }]
[verify.reference]
build = ["cc", "loop.c", "-o", "plain"]
run = ["./plain", "{n}"]
)toml"}};
  pin_problem("program", load("loop.toml", program), "command");

  const Files t1{
      {"k.cl", "__kernel void k(__global float* x) {}"},
      {"k.json", R"json({"ConfigurationSpace": {"TuningParameters": [{"Name": "A", "Values": [2, 4]}]},
 "KernelSpecification": {"Language": "OpenCL", "KernelName": "k", "KernelFile": "k.cl", "ProblemSize": [100],
  "LocalSize": {"X": "A"}, "GridDivX": ["A"],
  "Arguments": [{"Name": "x", "Type": "float", "MemoryType": "Vector", "Size": 100, "FillType": "Constant", "FillValue": 1.0}]}})json"}};
  pin_problem("t1", load("k.json", t1), "opencl");

  const std::string recording = read_file(TUNEFARM_SOURCE "/tests/fixtures/toy.json", 1 << 20);
  pin_problem("recording", load("toy.json", {{"toy.json", recording}}), "replay");

  const Problem module = load("m.hlo", {{"m.hlo", R"(HloModule m
ENTRY main {
  a = f32[64,32]{1,0} parameter(0)
  ROOT t = f32[32,64]{1,0} transpose(a), dimensions={1,0}
}
)"}});
  pin("module: problem {}", module.hash);
  pin("module: source {}", module.source_hash.stored());
  expect_as_in("other_hashes.txt");
}

TEST_F(Golden, CampaignIds) {
  MemoryStore store;
  const auto pin_id = [&](const std::string& label, const wire::ToCoordinator::Submit& submit) {
    pin("{}: {}", label, Request(submit, store).campaign);
  };
  for (const std::string& strategy : strategy_names())
    pin_id(strategy, submission(load_scale(), strategy, 3));

  const wire::ToCoordinator::Submit plain = submission(load_scale(), "auto", 3);
  const auto pin_changed = [&](const std::string& label, const auto& change) {
    wire::ToCoordinator::Submit submit = plain;
    change(submit);
    pin_id(label, submit);
  };
  pin_changed("another budget", [](auto& submit) { submit.mutable_budget()->set_trials(9); });
  pin_changed("another seed", [](auto& submit) { submit.mutable_search()->set_seed(2); });
  pin_changed("another window", [](auto& submit) { submit.mutable_search()->set_window(2); });
  pin_changed("warm start", [](auto& submit) { submit.mutable_search()->set_warm_start(true); });
  pin_changed("recheck", [](auto& submit) { submit.mutable_search()->set_recheck(true); });
  pin_changed("fresh", [](auto& submit) { submit.set_fresh_token("token"); });
  pin_changed("named devices", [](auto& submit) { submit.mutable_order(); });
  pin_changed("selected devices", [](auto& submit) {
    submit.mutable_search()->clear_devices();
    submit.mutable_order()->mutable_selection()->add_vendors("nvidia");
  });
  expect_as_in("campaign_ids.txt");
}

TEST_F(Golden, RunIds) {
  const std::vector<std::pair<const char*, RunKind>> kinds{{"recheck", RunKind::kRecheck},
                                                           {"search", RunKind::kSearch},
                                                           {"review", RunKind::kReview},
                                                           {"cross-device", RunKind::kCrossDevice}};
  for (const auto& [label, kind] : kinds)
    pin("{}: {}", label, run_id("campaign", small_gpu().device_class(), {{"m", 8}, {"n", 4096}}, kind));
  expect_as_in("run_ids.txt");
}

TEST_F(Golden, RedisKeys) {
  for (int number = 1; number <= wire::Query::Collection_MAX; ++number)
    pin("{}: {}", number, schema::key_of(static_cast<wire::Query::Collection>(number)));
  pin("{}", schema::key_of(wire::Query::PROFILES, "gemm@energy"));
  for (const char* key : {schema::kSchema, schema::kLeadership, schema::kEpoch, schema::kMembers,
                          schema::kMembersVersion, schema::kSecret, schema::kAddresses, schema::kStaging}) {
    pin("{}", key);
  }
  expect_as_in("redis_keys.txt");
}

// A strategy may propose other trials only under a new version, which makes its campaigns new ones.
TEST_F(Golden, TrialsOfEachStrategy) {
  const Space space = numbered_space(4, 7, {"p0 + p1 != p2"});
  const auto time_at = [](const Point& point) {
    if (point[3] == 5) return kFailedTime;
    return 1.0 + std::abs(point[0] - 2) + 0.5 * std::abs(point[1] - point[2]) + 0.25 * point[3];
  };
  for (const std::string& name : strategy_names()) {
    for (const auto& [seed, window] : {std::pair<uint64_t, size_t>{0, 8}, {7, 1}}) {
      std::vector<std::string> trials;
      for (const Point& point : searched(space, {name, seed, window}, 80, time_at))
        trials.push_back(fmt::format("{}", fmt::join(point, "")));
      pin("{} {}, seed {}, window {}: {}", name, find_strategy(name).version, seed, window,
          fmt::join(trials, " "));
    }
  }
  expect_as_in("strategy_trials.txt");
}

TEST_F(Golden, TrialsOfTheSimulation) {
  const std::vector<std::string> strategies = strategy_names();
  for (uint64_t seed = 0; seed < 2 * strategies.size(); ++seed) {
    const std::string& strategy = strategies[seed % strategies.size()];
    Simulation simulation{with_traps, 1 + seed % 4, seed, 0.1};
    const RunReport report = simulation.run(submission(grid_problem(), strategy, 30, seed));
    pin("{}, seed {}: run {}, trials {}, winner {}", strategy, seed, simulation.last.runs(0).id(),
        hash_of(joined(trial_list(report))), to_string(winner_of(report)));
  }
  expect_as_in("simulation_trials.txt");
}

// No stored data depends on who gets which task. This file is made again when scheduling is meant to change,
// and shows that a change which is not meant to has left every decision as it was.
TEST_F(Golden, LeasesOfTheSimulation) {
  const std::vector<std::string> strategies = strategy_names();
  for (uint64_t seed = 0; seed < 40; ++seed) {
    Simulation simulation{with_traps, 1 + seed % 5, seed, 0.05 * static_cast<double>(seed % 4)};
    std::vector<std::string> leases;
    for (size_t worker = 0; worker < simulation.fleet.size(); ++worker) {
      const bool is_broken = worker == 2 && seed % 2 == 0;
      simulation.fleet[worker].distort = [&, worker, is_broken](const wire::Task& task,
                                                                wire::Answer& answer) {
        leases.push_back(fmt::format("{} {}", worker, task.SerializeAsString()));
        if (!is_broken || leases.size() < 12) return;
        answer.Clear();
        *answer.add_outcomes() = to_wire(failure(Status::kLaunchError, "a broken device"));
      };
    }

    // Every third problem has a parameter that its source does not use, and so has duplicate programs.
    const Problem problem = grid_problem(seed % 3 == 0 ? "range(4)\"\nUNUSED = \"range(3)" : "range(12)");
    auto submit = submission(problem, strategies[seed % strategies.size()], 40, seed);
    if (seed % 7 == 0) submit.mutable_budget()->set_seconds(8);
    if (seed % 7 == 1) submit.mutable_budget()->set_patience(6);
    simulation.run(submit);
    pin("seed {}: {} leases, {} log entries, {}", seed, leases.size(), simulation.store.entries().size(),
        hash_of(joined(leases)));
  }
  expect_as_in("simulation_leases.txt");
}

}  // namespace
}  // namespace tunefarm::test
