#include <cstring>

#include "problem/array_file.h"
#include "problem/plan.h"
#include "search/problem_space.h"
#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

const std::string kVectorAdd = R"t1({"ConfigurationSpace": {"TuningParameters": [
  {"Name": "GROUP", "Type": "int", "Values": "[16, 32]", "Default": "32"}]},
 "KernelSpecification": {"Language": "CUDA", "KernelName": "add", "KernelFile": "add.txt",
  "LocalSize": {"X": "GROUP"}, "GlobalSize": {"X": "64 // GROUP"}, "SharedMemory": 0,
  "Arguments": [
   {"Name": "x", "Type": "float", "MemoryType": "Vector", "AccessType": "ReadOnly", "Size": 4, "FillType": "Random", "FillValue": 20},
   {"Name": "out", "Type": "float", "MemoryType": "Vector", "Size": 4, "FillType": "Constant", "FillValue": 0}]}})t1";

// Loads the T1 file above with some of its text replaced.
Problem t1_with(const Files& changes, Files files = {}) {
  std::string text = kVectorAdd;
  for (const auto& [from, to] : changes) text = replaced(text, from, to);
  files.merge(Files{{"p.json", text}, {"add.txt", "__global__ void add(const float* x, float* out) {}"}});
  ProblemFiles all("", "p.json");
  for (const auto& [path, contents] : files) all.add(path, contents);
  return load_problem(all);
}

Plan baseline_plan(const Problem& problem) {
  const Space space = space_of(problem, problem.sizes[0], nullptr);
  return plan_variant(problem, problem.sizes[0], space.config_at(opening_of(problem, space).baseline),
                      small_gpu());
}

std::vector<float> floats_in(const Problem& problem, const std::string& path) {
  const std::string bytes =
      ArrayFile{*problem.files.entries().at(path).contents, path, ElementType::kFloat32, 4, {}}.elements();
  std::vector<float> numbers(4);
  std::memcpy(numbers.data(), bytes.data(), bytes.size());
  return numbers;
}

TEST(T1, TheLanguageDecidesTheBackEndAndTheUnitOfTheGlobalSize) {
  const Problem problem = t1_with({});
  EXPECT_EQ(problem.backend(), "cuda");
  EXPECT_THAT(problem.warnings, IsEmpty());
  const Plan plan = baseline_plan(problem);
  EXPECT_THAT(plan.launches[0].local, ElementsAre(32, 1, 1));
  EXPECT_THAT(plan.launches[0].global, ElementsAre(64, 1, 1));
  EXPECT_EQ(plan.arguments[0].low, 0);
  EXPECT_EQ(plan.arguments[0].high, 20);
  EXPECT_THAT(baseline_plan(t1_with({{"CUDA", "OpenCL"}})).launches[0].global, ElementsAre(32, 1, 1));
}

TEST(T1, DefinesWhatKernelTunerDoes) {
  const Problem problem = t1_with({{R"("GlobalSize": {"X": "64 // GROUP"})", R"("ProblemSize": 100)"}},
                                  {{"add.txt", "kernel_tuner grid_size_x block_size_x block_size_y"}});
  EXPECT_THAT(
      baseline_plan(problem).macros,
      AllOf(HasSubstr("kernel_tuner 1\n"), HasSubstr("grid_size_x 4\n"), HasSubstr("block_size_x 32\n"),
            HasSubstr("block_size_y 1\n"), Not(HasSubstr("grid_size_y"))));
}

TEST(T1, ReadsSharedAndConstantMemoryAndVectors) {
  const Files changes{
      {R"("SharedMemory": 0)", R"("SharedMemory": 4096)"},
      {R"("x", "Type": "float")", R"("x", "MemType": "Constant", "Type": "float16")"},
      {R"("FillValue": 0})",
       R"("FillValue": 0}, {"Name": "s", "Type": "float2", "MemoryType": "Symbol", "FillValue": 3})"}};
  const Problem problem = t1_with(changes, {{"add.txt", "__constant__\n float x[64];"}});
  const Plan plan = baseline_plan(problem);
  EXPECT_EQ(plan.arguments[0].bytes(), 4 * 16 * 4);
  std::vector<std::string> passed;
  for (const size_t index : problem.launches()[0].arguments)
    passed.push_back(problem.arguments[index].name + " " + std::to_string(plan.arguments[index].bytes()));
  EXPECT_THAT(passed, ElementsAre("x 256", "out 16", "SharedMemory 4096"));
  EXPECT_THAT(problem.launches()[0].constants, ElementsAre(testing::Pair("x", 0), testing::Pair("s", 2)));
  EXPECT_EQ(plan.arguments[2].bytes(), 8);
  EXPECT_THAT(t1_with(changes).warnings, ElementsAre(HasSubstr("declares no __constant__ 'x'")));
}

TEST(T1, ReadsGeneratorsRawFilesAndReferences) {
  const std::vector<float> raw{1, 2, 3, 5};
  const Problem problem = t1_with(
      {{R"("Random", "FillValue": 20)", R"("BinaryRaw", "DataSource": "x.bin")"},
       {R"("SharedMemory": 0)",
        R"("ReferenceArguments": [{"TargetName": "out", "FillType": "Generator", "DataSource": "i / 2", "ValidationThreshold": 0.25}])"}},
      {{"x.bin", std::string(reinterpret_cast<const char*>(raw.data()), 16)}});
  const Plan plan = baseline_plan(problem);
  EXPECT_TRUE(problem.verified);
  EXPECT_EQ(floats_in(problem, plan.arguments[0].file.value()), raw);
  EXPECT_THAT(floats_in(problem, plan.arguments[1].expected_file.value()), ElementsAre(0, 0.5, 1, 1.5));
  EXPECT_EQ(plan.arguments[1].atol, 0.25);
  EXPECT_EQ(plan.arguments[1].rtol, 0);
  EXPECT_EQ(load_problem(problem.files).hash, problem.hash);
}

TEST(T1, ContentsThatCannotBeMadeOnlyStopARun) {
  Descriptor card = small_gpu();
  card.backend = "cuda";
  EXPECT_FALSE(t1_with({}).why_not_on(card));
  for (const auto& [fill, cause] :
       Files{{R"("Script", "DataSource": "make.py")", "\"Script\" is not read"},
             {R"("BinaryRaw", "DataSource": "x.bin")", "there is no file 'x.bin'"},
             {R"t1("Generator", "DataSource": "math.sin(i)")t1", "math.sin"}}) {
    const Problem problem = t1_with({{R"("Random", "FillValue": 20)", fill}});
    EXPECT_NE(problem.kernel(), nullptr);
    EXPECT_THAT(problem.why_not_on(card).value_or(""), AllOf(HasSubstr("'x'"), HasSubstr(cause)));
  }
}

TEST(T1, AMistakeInTheKernelLeavesTheSpaceAndNamesItsField) {
  const auto reason = [](const std::string& from, const std::string& to) {
    const Problem problem = t1_with({{from, to}});
    EXPECT_EQ(space_of(problem, {}, nullptr).count(), 2);
    return problem.space_only() != nullptr ? problem.space_only()->why_no_source : "none";
  };
  EXPECT_THAT(reason(R"({"X": "GROUP"})", R"({"X": "group"})"),
              testing::StartsWith("line 4: LocalSize X: in \"group\": unknown name 'group'"));
  EXPECT_THAT(reason(R"("Size": 4)", R"("Size": "GROUP")"), HasSubstr("the Size of 'x'"));
  EXPECT_THAT(reason(R"("Size": 4)", R"("Size": 4, "TypeSize": 8)"), HasSubstr("a float has 4 bytes"));
  EXPECT_THAT(reason(R"("Name": "out")", R"("Name": "x")"), HasSubstr("two arguments"));
  for (const char* lengths : {R"(["GROUP", 1, 1])", R"({"x": "GROUP"})", R"({"X": "GROUP", "W": "2"})"})
    EXPECT_THAT(reason(R"({"X": "GROUP"})", lengths), HasSubstr("LocalSize must be an object"));
  EXPECT_THAT(reason("CUDA", "Vulkan"), HasSubstr("Language"));
}

TEST(T1, NoFieldIsDroppedInSilence) {
  const Problem problem =
      t1_with({{R"("Default": "32")", R"("Default": "64")"},
               {R"("SharedMemory": 0)",
                R"("Profiling": true, "Stream": null, "ReferenceArguments": [{"TargetName": "x"}])"},
               {R"("FillValue": 20)", R"("FillValue": 20, "RandomSeed": 1)"},
               {R"("KernelSpecification")",
                R"("Budget": [{"Type": "ConfigurationCount", "BudgetValue": 7}], "KernelSpecification")"}});
  EXPECT_THAT(problem.warnings,
              ElementsAre("p.json:3: its Budget has no effect; give --budget 7",
                          HasSubstr("p.json:2: the Default of GROUP, \"64\", is not among its Values"),
                          HasSubstr("the reference for 'x' is not used"),
                          "p.json: these fields have no effect: RandomSeed, Profiling"));
}

TEST(T1, AFileInUtf16IsNamedAsSuch) {
  std::string wide = "\xFF\xFE";
  for (const char letter : kVectorAdd) wide += {letter, '\0'};
  EXPECT_THAT(error_of([&] { t1_with({}, {{"p.json", wide}}); }), HasSubstr("save it as JSON in UTF-8"));
}

}  // namespace
}  // namespace tunefarm::test
