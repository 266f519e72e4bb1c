#include "common/gzip.h"
#include "common/hash.h"
#include "common/json_value.h"
#include "problem/plan.h"
#include "problem/recording/recording.h"
#include "search/problem_space.h"
#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

TEST(Json, AnIntegerPast63BitsKeepsItsSign) {
  EXPECT_EQ(value_from(Json::parse("9223372036854775807")).integer(), INT64_MAX);
  EXPECT_EQ(value_from(Json::parse("18446744073709551615")).number(), 0x1p64);
}

const std::string kOddCache =
    R"({"device_name": "NVIDIA GeForce RTX 3070", "kernel_name": "k", "problem_size": 1000,
"tune_params_keys": ["a", "b"], "tune_params": {"a": [1, 2, 3, 4], "b": ["x", "=y"]},
"cache": {
"1,x": {"a": 1, "b": "x", "time": 5, "times": [1, 2, 3], "compile_time": 7.5, "GB/s": NaN, "note": "a } \" NaN"},
"2,x": {"a": 2, "b": "x", "time": "CompilationFailedConfig"},
"3,x": {"a": 3, "b": "x", "time": "RuntimeFailedConfig", "times": [0.1]},
"4,x": {"a": 4, "b": "x", "__error__": "InvalidConfig"},
"1,=y": {"times": [2, 4]},
"2,=y": {"a": 2, "b": "=y", "time": 1e20},
"9,=y": {"a": 9, "b": "=y", "time": 4.25}}
})";

std::shared_ptr<const Recording> recording_of(const std::string& text) {
  return try_read_recording({std::make_shared<const std::string>(text), hash_of(text)}, "r.json");
}

std::vector<std::string> listed(const Recording& recording) {
  std::vector<std::string> lines;
  for (size_t i = 0; i < recording.size(); ++i) {
    const Outcome& outcome = recording.outcome(i);
    lines.push_back(to_string(recording.config(i)) + " " +
                    (outcome.ok() ? Value(outcome.timing->time_ms).repr() : to_string(outcome.status)));
  }
  return lines;
}

Problem problem_in(const Files& files) {
  ProblemFiles all("", "p.json");
  for (const auto& [path, contents] : files) all.add(path, contents);
  return load_problem(all);
}

TEST(Cache, IsReadWithAllItsOddities) {
  for (const std::string& file : {kOddCache, gzip(kOddCache), "\xEF\xBB\xBF" + kOddCache}) {
    const auto recording = recording_of(file);
    EXPECT_THAT(listed(*recording),
                ElementsAre("a=1 b=x 5.0", "a=2 b=x compile_error", "a=3 b=x launch_error",
                            "a=4 b=x over_limits", "a=1 b==y 3.0", "a=2 b==y launch_error", "a=9 b==y 4.25"));
    EXPECT_EQ(recording->header.device.label(), "NVIDIA GeForce RTX 3070 (nvidia gpu ampere)");
    EXPECT_EQ(to_string(recording->header.sizes), "problem_x=1000");
    EXPECT_THAT(recording->warnings, IsEmpty());
  }
  for (const char* empty : {"\"\"", "[]", "null"}) {
    EXPECT_THAT(recording_of(replaced(kOddCache, "1000", empty))->header.sizes, IsEmpty());
  }
}

TEST(Cache, OtherObjectivesAndSizesAreReadOrReported) {
  const auto other = recording_of(
      replaced(replaced(kOddCache, "\"time\": 4.25", R"("time": 0.1, "GF": "RuntimeFailedConfig")"), "1000",
               R"(1e6, "objective": "GF")"));
  EXPECT_EQ(listed(*other).back(), "a=9 b==y launch_error");
  EXPECT_EQ(to_string(other->header.sizes), "problem_x=1000000");
  EXPECT_THAT(other->warnings, ElementsAre(HasSubstr("ranked by time")));
  EXPECT_THAT(recording_of(replaced(kOddCache, "1000", R"([8, "n"])"))->warnings,
              ElementsAre(HasSubstr("problem_size")));
}

TEST(Cache, CutAtAnyByteGivesItsWholeEntries) {
  const std::vector<std::string> all = listed(*recording_of(kOddCache));
  size_t whole = 1;
  for (size_t end = kOddCache.find("},\n\"2,x") + 1; end < kOddCache.size(); ++end) {
    const auto recording = recording_of(kOddCache.substr(0, end));
    EXPECT_EQ(listed(*recording), std::vector(all.begin(), all.begin() + static_cast<ptrdiff_t>(whole)))
        << end;
    EXPECT_THAT(recording->warnings, ElementsAre(HasSubstr("not closed")));
    whole += kOddCache[end] == '}' && whole < all.size() ? 1 : 0;
  }
  EXPECT_EQ(whole, all.size());
}

TEST(Cache, DamageIsRefusedWithItsLine) {
  const std::vector<std::array<std::string, 3>> cases{
      {"\"a\": 2,", "\"a\" 2,", "r.json:5: not valid JSON"},
      {"\"CompilationFailedConfig\"}", "\"CompilationFailedConfig\"", "r.json:5: this entry holds another"},
      {"\"InvalidConfig\"", "\"InvalidConfig", "r.json:7: not valid JSON"},
      {"\"1,=y\"", "\"1\"", "r.json:8: this entry has no value for 'a'"},
      {"[2, 4]", std::string(500, '[') + std::string(500, ']'), "r.json:8: JSON is nested"}};
  for (const auto& damage : cases) {
    EXPECT_THAT(error_of([&] { recording_of(replaced(kOddCache, damage[0], damage[1])); }),
                HasSubstr(damage[2]));
  }
  std::string packed = gzip(kOddCache);
  packed[packed.size() - 6] ^= 1;
  EXPECT_EQ(error_of([&] { recording_of(packed); }), "r.json: its gzip stream is damaged");
  EXPECT_THAT(error_of([] { gunzip(gzip(std::string(3 << 20, ' ')), 1 << 20, {"r.gz"}); }),
              HasSubstr("passes the limit of 1 MiB"));
}

TEST(T4, IsReadInItsUnitAndByItsInvalidity) {
  const std::string results = R"({"results": [
{"configuration": {"a": 4}, "times": {"runtimes": [1]}, "invalidity": "correct", "measurements": [{"name": "time", "value": 2, "unit": ""}]},
{"configuration": {"a": 2}, "times": {"runtimes": [1, 2]}, "invalidity": "correct", "correctness": 1},
{"configuration": {"a": 3}, "times": {"runtimes": [1]}, "invalidity": "correctness", "measurements": [{"name": "time", "value": 0.1}]},
{"configuration": {"a": 1}, "invalidity": "timeout"},
{"configuration": {"a": 5}, "correctness": 0, "measurements": [{"name": "time", "value": 0.1}]},
{"configuration": {"a": 6}, "measurements": [{"name": "time", "value": 500, "unit": "us"}]}
], "metadata": {"timeunit": "miliseconds"}})";
  EXPECT_THAT(listed(*recording_of(results)), ElementsAre("a=4 2.0", "a=2 1.5", "a=3 wrong_result",
                                                          "a=1 timeout", "a=5 wrong_result", "a=6 0.5"));
  EXPECT_EQ(listed(*recording_of(replaced(results, "miliseconds", "seconds")))[0], "a=4 2000.0");
  EXPECT_THAT(error_of([&] { recording_of(replaced(results, "miliseconds", "ticks")); }),
              HasSubstr("unknown unit of time 'ticks'"));
  const std::string written = t4_results(*recording_of(results));
  EXPECT_EQ(t4_results(*recording_of(written)), written);
}

TEST(Formats, WritingAndReadingAgainLosesNothing) {
  const auto original = recording_of(kOddCache);
  const std::string cache = kernel_tuner_cache(*original);
  EXPECT_THAT(cache, AllOf(HasSubstr(R"("times":[1.0,2.0,3.0])"), HasSubstr(R"("times":[0.1])"),
                           HasSubstr("a } \\\" NaN"), testing::EndsWith("}\n}")));
  EXPECT_EQ(listed(*recording_of(cache)), listed(*original));
  const auto as_json = [](const std::string& text) { return nlohmann::json::parse(text); };
  EXPECT_EQ(as_json(kernel_tuner_cache(*recording_of(cache))), as_json(cache));
  EXPECT_EQ(as_json(kernel_tuner_cache(*recording_of(t4_results(*original)))), as_json(cache));
  EXPECT_THAT(trials_csv({*original}), AllOf(HasSubstr(",evidence,size.problem_x,a,b\r\n"),
                                             HasSubstr(",ok,4.25,4.25,4.25,0.0,,1000,9,'=y\r\n")));
}

TEST(Formats, ResourcesAreReadOfFailuresTooAndSurviveATrip) {
  const auto read = recording_of(R"({"tune_params": {"a": [1, 2]}, "cache": {
"1": {"a": 1, "time": 5, "registers": 56, "spills": 0, "shared_bytes": "much", "stack_bytes": -1},
"2": {"a": 2, "time": "RuntimeFailedConfig", "shared_bytes": 327680}}})");
  EXPECT_EQ(read->outcome(0).resources, (Sizes{{"registers", 56}, {"spills", 0}}));
  EXPECT_EQ(read->outcome(1).resources, (Sizes{{"shared_bytes", 327680}}));

  Outcome measured = failure(Status::kOverLimits, "too large");
  measured.resources = {{"registers", 255}, {"barriers", 3}};
  const Recording own({}, {}, {{{{"registers", Value(int64_t{64})}}, measured}}, {});
  for (const Recording* recording : {read.get(), &own}) {
    for (const std::string& text : {kernel_tuner_cache(*recording), t4_results(*recording)}) {
      for (size_t entry = 0; entry < recording->size(); ++entry)
        EXPECT_EQ(recording_of(text)->outcome(entry).resources, recording->outcome(entry).resources);
    }
  }
}

TEST(Formats, ARecordingsSpaceIsWhatWasRecorded) {
  const Problem problem = problem_in({{"p.json", kOddCache}});
  const Space space = space_of(problem, problem.sizes[0], nullptr);
  EXPECT_EQ(space.cartesian(), 10);
  EXPECT_EQ(space.count(), 7);
  EXPECT_FALSE(space.contains(*space.point_of({{"a", Value(3)}, {"b", Value("=y")}})));
}

const std::string kT1 = R"t1({"ConfigurationSpace": {"TuningParameters": [
  {"Name": "A", "Values": "[1, 2] + list(range(4, 8+1, 4))", "Default": [4]},
  {"Name": "B", "Values": [2, 3], "Default": 7}],
 "Conditions": [
  {"Expression": "4 % (A / B) == 0", "Parameters": ["A"]}]},
 "KernelSpecification": {"Language": "OpenCL", "KernelName": "k", "KernelFile": "k.cl", "ProblemSize": [100, 7],
  "LocalSize": {"X": "A", "Y": "1"}, "GridDivX": ["A", "B"],
  "Arguments": [{"Name": "x", "Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[0] * max(B)", "FillType": "Constant", "FillValue": 1.0}]}})t1";

TEST(T1, LoadsWithOrWithoutItsKernel) {
  const Problem bare = problem_in({{"p.json", kT1}});
  const Space space = space_of(bare, bare.sizes[0], nullptr);
  EXPECT_EQ(bare.space_only()->why_no_source, "there is no kernel file 'k.cl'");
  EXPECT_EQ(space.count(), 4);  // as Python counts; whole division would fail at A=1
  const Config baseline = space.config_at(opening_of(bare, space).baseline);
  EXPECT_EQ(to_string(baseline), "A=4 B=2");

  const Problem whole = problem_in({{"p.json", kT1}, {"k.cl", "__kernel void k(__global float* x) {}"}});
  EXPECT_THAT(plan_variant(whole, whole.sizes[0], baseline, small_gpu()).launches.at(0).global,
              ElementsAre(52, 7, 1));
  EXPECT_EQ(plan_variant(whole, whole.sizes[0], baseline, small_gpu()).arguments.at(0).count, 300);
  EXPECT_THAT(error_of([] {
                problem_in({{"p.json", replaced(kT1, "A / B", "A / C")}});
              }),
              HasSubstr("p.json:5: in \"4 % (A / C) == 0\": unknown name 'C'"));
  EXPECT_THAT(error_of([] { problem_in({{"p.json", R"([1, "cache", {}])"}}); }), HasSubstr("no JSON object"));
  EXPECT_THAT(error_of([] { problem_in({{"p.json", "{}"}}); }), HasSubstr("no T1 problem"));
  EXPECT_THAT(error_of([] {
                problem_in({{"p.json", "// a comment\n" + kT1}});
              }),
              HasSubstr("p.json:1: not valid JSON"));
}

TEST(Descriptor, ANameSaysOnlyWhatItSays) {
  for (const auto& [name, facts] : Files{{"NVIDIA A100-PCIE-40GB", "nvidia gpu ampere"},
                                         {"NVIDIA RTX A4000", "nvidia gpu ampere"},
                                         {"Quadro RTX 4000", "nvidia gpu turing"},
                                         {"Tesla V100-PCIE-16GB", "nvidia gpu volta"},
                                         {"GeForce 8800 GTX", "nvidia gpu tesla"},
                                         {"AMD Radeon PRO W6600", "amd gpu rdna2"},
                                         {"MI250X", "amd gpu cdna2"},
                                         {"Rocket", "unknown unknown unknown"}}) {
    EXPECT_THAT(identify_by_name(name).label(), testing::EndsWith("(" + facts + ")")) << name;
  }
}

}  // namespace
}  // namespace tunefarm::test
