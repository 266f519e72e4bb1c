// Simulated devices: what they catch, what they predict, and how they explain it.
#include "tests/support/simulated.h"

namespace tunefarm::test {
namespace {

using testing::Contains;
using testing::DoubleNear;

const std::string kTransposes = TUNEFARM_SOURCE "/tests/problems/transposes.toml";

class Simulated : public WithSimulator {
 protected:
  // GB/s, by kind.
  static std::map<std::string, double> rates_on(const std::string& device, int n = 2048, int pad = 0) {
    const Json result =
        run(tune_on(device, kTransposes) +
            Words{"--no-verify", "--size", "n=" + std::to_string(n) + ",pad=" + std::to_string(pad)})
            .result();
    std::map<std::string, double> rates;
    for (const Json& trial : result["trials"])
      rates[trial["config"]["KIND"]] = 8e-6 * n * n / trial["time_ms"].get<double>();
    return rates;
  }
  static double gain_of_diagonal(const std::map<std::string, double>& rates) {
    return rates.at("DIAGONAL") / rates.at("CONFLICT_FREE");
  }
  static Json trials_on(const std::string& device, const Words& flags = {}) {
    return run(tune_on(device) + flags).result()["trials"];
  }
};

TEST_F(Simulated, TheTrapsAreAllSprung) {
  const Json result =
      run(tune_on("gtx280", TUNEFARM_SOURCE "/tests/problems/traps.toml") + Words{"--timeout", "3s"})
          .result();
  const std::vector<std::pair<std::string, std::string>> by_mode{
      {"ok", ""},
      {"ok", ""},
      {"wrong_result", "at n=1: out[0] is"},
      {"wrong_result", "at n=1000: out[1] was never written"},
      {"wrong_result", "out[0] is nan"},
      {"wrong_result", "at n=1: "},
      {"wrong_result", "out[262144] is written out of bounds at line 33 of"},
      {"wrong_result", "x[0] is written at line 35 of"},
      {"wrong_result", "is written out of bounds at line 37 of"},
      {"timeout", "no end of its loops can be foreseen"},
      {"compile_error", "traps.cl:5"},
      {"over_limits", "local memory"}};
  ASSERT_EQ(result["trials"].size(), 24);
  for (const Json& trial : result["trials"]) {
    const auto& [status, evidence] = by_mode.at(trial["config"]["MODE"]);
    EXPECT_EQ(trial["status"], status) << trial;
    EXPECT_THAT(trial.value("evidence", ""), HasSubstr(evidence));
  }
  EXPECT_EQ(result["best"]["config"]["MODE"], 1);
  EXPECT_EQ(run({"best", "traps", "--device", "sim:gtx280", "--json"}).json()["checked_sizes"],
            Json::parse(R"([{"n": 1}, {"n": 1000}, {"n": 65537}])"));
}

TEST_F(Simulated, CatchesWhatAProcessorLetsPass) {
  write_modes(14, R"(
  __local float shared[64];
  __local int count;
  if (MODE != 6 || own > 0) shared[own] = i < n ? x[i] : 0;
  if (own == 0) count = 0;
  if (MODE == 11) atomic_inc(&count);
  if (MODE != 1 && (MODE != 2 || own < 32)) barrier(MODE == 7 ? CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE);
  if (MODE == 8 || MODE == 12) atomic_inc(&count);
  if (MODE == 9) ++count;
  if (MODE == 13) for (int old = count; atomic_cmpxchg(&count, old, old + 1) != old; old = count) {}
  const float other = shared[MODE == 2 ? own : own / 2 + (MODE == 3 ? 40 : 0)];
  if (i >= n) return;
  if (MODE == 5 && i == 64) out[0] = 0 * x[0];
  if (MODE == 5 && i == 64) out[0] = 2 * x[0];
  if (MODE == 10 && n == 77) for (volatile int spin = 1; spin;) {}
  out[i] = 2 * x[i] + 0 * other + (MODE == 4 ? 0 * x[i - 1] : 0) + (MODE == 9 || MODE == 12 ? 0.0f * count : 0);
)");
  const std::vector<std::string> evidence{"",
                                          "in a race with another item at line",
                                          "divergence detected (barrier)",
                                          "local memory is read out of bounds at line 12",
                                          "x[-1] is read out of bounds",
                                          "out[0] is written at line 1",
                                          "depending on unset local memory that is read at line 12",
                                          "in a race with",
                                          "",
                                          "in a race with",
                                          "at n=77: it takes over",
                                          "in a race with",
                                          "in a race with",
                                          ""};
  const Json trials = trials_on("k20c");
  ASSERT_EQ(trials.size(), evidence.size());
  for (const Json& trial : trials) {
    const std::string& expected = evidence.at(trial["config"]["MODE"]);
    EXPECT_EQ(trial["status"] == "ok", expected.empty()) << trial;
    EXPECT_THAT(trial.value("evidence", ""), HasSubstr(expected)) << trial["config"];
  }
}

TEST_F(Simulated, CampsAsTheGtx280Did) {
  const auto rates = rates_on("gtx280");
  for (const auto& [kind, published] : {std::pair{"COPY", 96.9},
                                        {"NAIVE", 2.2},
                                        {"COALESCED", 16.5},
                                        {"CONFLICT_FREE", 16.6},
                                        {"DIAGONAL", 69.5}})
    EXPECT_THAT(rates.at(kind) / published, DoubleNear(1, 0.25)) << kind;
  EXPECT_GT(gain_of_diagonal(rates), 3);
  EXPECT_GT(rates_on("gtx280", 2048, 64).at("CONFLICT_FREE"), 3 * rates.at("CONFLICT_FREE"));
  EXPECT_LT(2 * rates_on("8800gtx", 1536).at("CONFLICT_FREE"), rates_on("8800gtx").at("CONFLICT_FREE"));
}

TEST_F(Simulated, DiagonalOrderWinsOnOneKeplerAlone) {
  EXPECT_THAT(gain_of_diagonal(rates_on("gtx680")), DoubleNear(1.14, 0.06));
  for (const char* device : {"k20c", "k20x", "m2090"})
    EXPECT_LT(gain_of_diagonal(rates_on(device)), 1) << device;
}

TEST_F(Simulated, ExplainsATrialBesideTheWinner) {
  const Json result = run(tune_on("gtx280", kTransposes)).result();
  EXPECT_EQ(result["best"]["config"]["KIND"], "DIAGONAL");
  EXPECT_EQ(result["failures"]["wrong_result"], 4);
  const Json& coalesced = result["trials"][1];
  EXPECT_EQ(coalesced["bottleneck"], "partition camping");
  EXPECT_EQ(coalesced["counters"]["dram_bytes"], 8 * 2048 * 2048);
  const Ending by_id = run({"explain", coalesced["id"]});
  EXPECT_THAT(by_id.out, AllOf(HasSubstr("all stores of the first wave go to 1 of 8 partitions"),
                               HasSubstr("16-way bank conflict at line 32 of"),
                               HasSubstr("winner: KIND=DIAGONAL"), HasSubstr("verified at n=96")));
  EXPECT_EQ(run({"explain", "transposes", "--config", "KIND=COALESCED"}).out, by_id.out);
  const Json naive = run({"explain", kTransposes, "--device", "sim:GTX280", "--json"}).result();
  EXPECT_THAT(naive["trial"]["findings"].get<Words>(),
              Contains(HasSubstr("are not coalesced: they move 8x")));
  EXPECT_EQ(run({"explain", "transposes", "--config", "KNID=1"}).code, 2);
  EXPECT_EQ(run({"explain", "transposes", "--device", "sim:a100"}).code, 1);
}

// The first five modes do the same work, each in another kind of loop.
TEST_F(Simulated, LongLoopsAreExtrapolatedExactly) {
  write_modes(9, R"(
  float sum = x[0];
#define WORK sum = native_sin(sum)
#if MODE == 0
  for (int k = 0; k < 100 * n; ++k) WORK;
#elif MODE == 1
  for (uint k = 300 * n; k > 0; k -= 3) WORK;
#elif MODE == 2
  for (int k = 0; k < n; ++k) for (volatile int j = 0; j != 100; ++j) WORK;
#elif MODE == 3
  for (__global float* at = x; at < x + n; ++at) for (int j = 0; j < 100; ++j) { WORK; barrier(CLK_LOCAL_MEM_FENCE); }
#elif MODE == 4
  for (int k = 0; k < 100 * n - (own & 31) * n; ++k) WORK;
#elif MODE == 5
  for (int k = 0; k < n; ++k) { WORK; if (sum > -2) break; }
#elif MODE == 7 || MODE == 8
  for (int k = 0; k < n; ++k) if (k % 256 == (MODE == 7 ? 255 : 40)) for (int j = 0; j < n; ++j) WORK;
#else
  for (int k = 1; k < n; k *= 2) WORK;
#endif
  if (i < n) out[i] = sum;
)");
  edit("scale.toml", "{ n = 77 }", "");
  // The special function unit is all that counts.
  write(
      {{"slow.toml", "model = \"slow\"\nbase = \"k20c\"\nunits = 1\nclock_mhz = 1e5\nspecial_lanes = 0.25"}});
  const Json trials = trials_on("slow.toml", {"--no-verify"});
  const std::vector<double> rounds{409600, 409600, 409600, 409600, 409600, 1, 12, 65536, 65536};
  for (size_t mode = 0; mode < rounds.size(); ++mode) {
    const double expected_us = 4096 * rounds[mode] / 0.25 / 1e5;
    EXPECT_THAT(trials[mode]["counters"]["arithmetic_us"].get<double>(),
                DoubleNear(expected_us, 0.03 + 1e-4 * expected_us))
        << mode;
  }
}

TEST_F(Simulated, UnevenWorkCountsWhereverItLies) {
  write_modes(2, R"(
  const int place = (MODE == 0 ? get_group_id(0) : get_num_groups(0) - 1 - get_group_id(0)) % 100;
  float value = 0.5f;
  for (int k = 0; k < (place >= 50 && place < 70 ? 300 : 1) && value > -2; ++k) value = native_sin(value);
  out[i] = value;
)");
  edit("scale.toml", "{ n = 77 }", "");
  for (const Json& trial : trials_on("k20c", {"--no-verify", "--size", "n=6400000"})) {
    const double iterations = 6400000.0 / 32 * (0.2 * 300 + 0.8);
    EXPECT_NEAR(trial["counters"]["warp_instructions"].get<double>() / iterations, 6.5, 1.5);
  }
}

TEST_F(Simulated, NamesEachKindOfBottleneck) {
  write_modes(7, R"(
  float value = x[MODE == 1 ? i % 1024 * (n / 1024) + i / 1024 : i];
  __local float tile[MODE == 5 ? 12000 : 2048];
#if MODE == 2 || MODE == 3
  if (MODE == 2 || own % 8 == 0) for (int k = 0; k < 1024; ++k) value = value * value + 1;
#elif MODE == 4 || MODE == 5
  tile[own] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = 0; k < (MODE == 4 ? 32 : 1); ++k) value += tile[own * (MODE == 4 ? 32 : 1) + k];
#elif MODE == 6
  atomic_inc((__global int*)out);
#endif
  out[i] = value;
)");
  edit("scale.toml", "{ n = 77 }", "");
  const Json trials = trials_on("v100", {"--no-verify", "--size", "n=16777216"});
  const std::vector<std::pair<std::string, std::string>> by_mode{
      {"memory bandwidth", ""},
      {"uncoalesced accesses", "the loads at line 3"},
      {"instruction throughput", ""},
      {"idle lanes", "warps diverge, most often at line 6"},
      {"bank conflicts", "32-way bank conflict at line 10"},
      {"latency", "limited by local memory"},
      {"atomics", "the atomics at line 12"}};
  for (size_t mode = 0; mode < by_mode.size(); ++mode) {
    EXPECT_EQ(trials[mode]["bottleneck"], by_mode[mode].first) << trials[mode];
    EXPECT_THAT(trials[mode]["findings"].dump(), HasSubstr(by_mode[mode].second));
    if (mode > 0) {
      EXPECT_GT(trials[mode]["time_ms"], 1.5 * trials[0]["time_ms"].get<double>());
    }
  }
}

TEST_F(Simulated, IsDeterministicWhateverCameBefore) {
  const Words words{"tune",       TUNEFARM_SOURCE "/examples/stencil/stencil.toml",
                    "--device",   "sim:m2090",
                    "--strategy", "random",
                    "--budget",   "4",
                    "--json"};
  const Json one = run(words + Words{"--workers", "1"}).result();
  const Json two = run(words + Words{"--workers", "3", "--fresh"}).result();
  EXPECT_EQ(one["failures"], Json::object());
  for (const char* part : {"/time_ms", "/counters", "/findings", "/verified_sizes"})
    EXPECT_EQ(column(one, part), column(two, part));
  EXPECT_EQ(one["best"], two["best"]);
}

TEST_F(Simulated, RunsEveryKindOfAccess) {
  write({{"scale.cl", R"(
typedef struct { float a[3]; } Three;
__constant float twos[4] = {2, 2, 2, 2};
__attribute__((noinline)) float twice(float value, int i) { return twos[i % 4] * value; }
__kernel void scale(int n, __global const float* x, __global float* out) {
  __local float staged[64];
  const int first = get_group_id(0) * BLOCK, count = min(BLOCK, n - first), own = get_local_id(0);
  event_t copied = async_work_group_copy(staged, x + first, count, 0);
  wait_group_events(1, &copied);
  if (own >= count) return;
  float lanes[4];
  vstore4((float4)(staged[own]), 0, lanes);
  const Three three = ((__global const Three*)x)[0];
  switch (own % 3) {
    case 0: out[first + own] = twice(lanes[own % 4], own); break;
    case 1: out[first + own] = vload2(1, lanes).y * 2 + 0 * three.a[own / 32]; break;
    default: atomic_xchg(out + first + own, 2 * lanes[0]);
  }
})"}});
  const Json trials = trials_on("gtx280");
  for (const Json& trial : trials) {
    EXPECT_EQ(trial["status"], "ok") << trial;
    EXPECT_GE(trial["counters"]["dram_bytes"], 2 * 4 * 4096);
    EXPECT_GT(trial["counters"]["private_accesses"], 0);
  }
  EXPECT_EQ(trials.size(), 3);
}

TEST_F(Simulated, GemmIsRightAndBelowThePeak) {
  const Json result = run({"tune", "gemm", "--device", "sim:a100", "--budget", "1", "--json"}).result();
  EXPECT_EQ(result["trials"][0]["verified_sizes"].size(), 2);
  EXPECT_EQ(result["trials"][0]["counters"]["private_accesses"], 0);
  EXPECT_THAT(result["best"]["gflops"].get<double>() / 19492, DoubleNear(0.65, 0.35));
}

TEST_F(Simulated, TheTunedSizeIsShrunkWhereNoOtherTellsAsMuch) {
  write_modes(2, "if (i < (MODE == 0 ? n : min(n, 1000))) out[i] = 2 * x[i];");
  EXPECT_THAT(trials_on("v100", {"--size", "n=10000000"})[1]["evidence"], HasSubstr("at n=131072, to which"));
  edit("scale.toml", "{ n = 77 }", "");
  const Json trials = trials_on("a100", {"--size", "n=10000000"});
  EXPECT_EQ(trials[0]["verified_sizes"], Json::parse(R"([{"n": 131072}])"));
  EXPECT_THAT(trials[1]["evidence"], HasSubstr("at n=65536, to which the simulator shrank the tuned size"));

  edit("scale.toml", "constraints = []", "constraints = [\"n > 5000000\"]");
  const Ending refused = run(tune_on("a100") + Words{"--size", "n=10000000"});
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, HasSubstr("none of its sizes is small enough"));
}

TEST_F(Simulated, MistakesAreNamed) {
  EXPECT_THAT(run(tune_on("gtx28")).err,
              HasSubstr("unknown simulated device 'gtx28'; did you mean 'gtx280'"));
  EXPECT_THAT(run(tune_on("a100", TUNEFARM_SOURCE "/examples/cuda/stencil.toml")).err,
              HasSubstr("the device is for opencl"));
  EXPECT_EQ(run({"check", "scale.toml", "--device", "sim:hd7970"}).code, 0);
  edit("scale.toml", R"(["n", "x", "out"])", R"(["x", "n", "out"])");
  const Ending misfit = run(tune_on("a100"));
  EXPECT_EQ(misfit.code, 2);
  EXPECT_THAT(misfit.err, HasSubstr("scale.toml:15: argument 1 of the kernel 'scale' is 'int n'"));
}

TEST_F(Simulated, OneCampaignGivesEachDeviceItsOwnWinner) {
  const Words devices{"sim:gtx280", "sim:k20c", "sim:hd7970", "opencl"};
  Words words{"tune", "transpose", "--size", "m=2048,n=2048", "--budget", "4", "--json"};
  for (const std::string& device : devices) words = words + Words{"--device", device};
  const Json results = run(words).json()["results"];
  ASSERT_EQ(results.size(), devices.size());
  std::map<std::string, Json> winners;
  for (const std::string& device : devices) {
    const Json best =
        run({"best", "transpose", "--size", "m=2048,n=2048", "--device", device, "--json"}).json();
    const auto own =
        std::ranges::find(results, best["device"], [](const Json& result) { return result["device"]; });
    ASSERT_NE(own, results.end());
    EXPECT_EQ(best["match"], "exact");
    EXPECT_EQ(best["time_ms"], (*own)["best"]["time_ms"]);
    winners[device] = best["config"];
  }
  EXPECT_EQ(winners["sim:gtx280"]["DIAGONAL"], 1);
  EXPECT_EQ(winners["sim:k20c"]["DIAGONAL"], 0);
  EXPECT_EQ(run({"best", "transpose", "--model", "GeForce GTX 280", "--json"}).json()["match"],
            "compatibility");
}

TEST_F(Simulated, WarmStartsOnlyItsOwnGenerationAndNeverAnswersForIt) {
  write_modes(3, "for (volatile int k = 0; k < 9 * MODE; ++k) {} if (i < n) out[i] = 2 * x[i];");
  const Json real = run({"devices", "--json"}).json()["devices"][0];
  std::string twin = "base = \"v100\"\n";
  for (const char* key : {"model", "vendor", "type", "generation"})
    twin += key + (" = " + real[key].dump()) + "\n";
  write({{"twin.toml", twin}});
  EXPECT_EQ(run(tune_on("twin.toml") + Words{"--device", "sim:gtx280"}).code, 0);
  EXPECT_EQ(run({"best", "scale", "--device", "opencl", "--json"}).json()["match"], "compatibility");
  EXPECT_EQ(
      run({"export", "scale", "--device", "sim:gtx280", "--format", "kernel-tuner", "--output", "cache.json"})
          .code,
      0);
  EXPECT_THAT(run({"import", "cache.json"}).err, HasSubstr("its times are simulated"));
  const Json prior = run({"tune", "scale.toml", "--device", "opencl", "--json"}).result()["warm_start"];
  ASSERT_EQ(prior.size(), 1);
  EXPECT_EQ(prior[0]["device"]["backend"], "sim");
  EXPECT_EQ(prior[0]["device"]["model"], real["model"]);
  for (const auto& [device, backend] : {std::pair{"opencl", "opencl"}, {"sim:twin.toml", "sim"}})
    EXPECT_EQ(run({"best", "scale", "--device", device, "--json"}).json()["device"]["backend"], backend);
}

}  // namespace
}  // namespace tunefarm::test
