#include <cstring>

#include "problem/npy.h"
#include "problem/plan.h"
#include "search/problem_space.h"
#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

std::string key_of(const Problem& problem, int block = 16, const Descriptor& device = small_gpu()) {
  return trial_key(problem, problem.sizes[0], {{"BLOCK", Value(block)}}, device);
}

TEST(ProblemFile, MistakesHaveFileLineAndCause) {
  const std::vector<std::array<std::string, 3>> cases{
      {"constraints", "constrains", "scale.toml:3: unknown key 'constrains'; did you mean 'constraints'?"},
      {"[sizes]", "[Sizes]", "scale.toml:4: unknown key 'Sizes'; did you mean 'sizes'?"},
      {"access = \"read\"", "acess = \"read\"",
       "scale.toml:11: in 'x': unknown key 'acess'; did you mean 'access'?"},
      {"\"float32\"", "\"flaot32\"", "scale.toml:11: unknown type 'flaot32'; did you mean 'float32'?"},
      {"local = [\"BLOCK\"]", "local = [\"BLOK\"]",
       "scale.toml:16: in \"BLOK\": unknown name 'BLOK'; did you mean 'BLOCK'?"},
      {"[]", "[\"BLOCK < device.max_groupsize\"]", "did you mean 'device.max_group_size'?"},
      {"\"x\", \"out\"]\nlocal", "\"x\", \"outt\"]\nlocal",
       "scale.toml:15: unknown argument 'outt'; did you mean 'out'?"},
      {"kernel = \"scale\"", "kernel = 3", "scale.toml:14: 'kernel' must be text in quotes, not 3"},
      {"n = 4096", "n = 4.5", "scale.toml:5: in \"4.5\": expected a whole number"},
      {"n = 4096", "n = 4096 4", "scale.toml:5: not valid TOML"},
      {"{ n = 77 }", "{ m = 77 }", "scale.toml:19: unknown size 'm'"},
      {"count = \"n\"", "count = \"n + BLOCK\"",
       "scale.toml:11: in \"n + BLOCK\": 'count' cannot depend on BLOCK"},
      {"local = [\"BLOCK\"]", "local = [4, 4]",
       "scale.toml:17: 'groups' has 1 dimension(s), but 'local' has 2"},
      {"\"scale.cl\"", "\"gone.cl\"", "scale.toml:2: there is no file 'gone.cl'"},
      {"[\"x\", \"out\"]", "[\"x\"]", "scale.toml:12: nothing says what the output 'out' should hold"},
      {"BLOCK =", "n =", "scale.toml:8: 'n' already names a size or a parameter"},
      {"[16, 32, 64]", "\"range(1, 10002)\"", "scale.toml:8: 'BLOCK' has 10001 values; the limit is 10000"},
      {"[16, 32, 64]", "[]", "scale.toml:8: 'BLOCK' has no values"},
      {"[16, 32, 64]", "[\"1\\n#define x\"]",
       "scale.toml:8: a macro's value cannot hold a control character"},
      {"[]", "[\"n % (BLOCK - 16) == 0\"]",
       "scale.toml:3: in \"n % (BLOCK - 16) == 0\" with n=4096 BLOCK=16: division by zero"},
      {"ceil_div(n, BLOCK)", "n / BLOCK",
       "scale.toml:17: in \"n / BLOCK\" with n=77 BLOCK=16: expected a whole number"},
      {"(n, BLOCK)", "(n, 64 - BLOCK)", "with n=4096 BLOCK=64: division by zero"},
      {"\"int32\"", "\"int8\"", "scale.toml:10: 'n' is int8, which cannot hold 4096"},
      {"[]", "[\"BLOCK != 16\",\n\"BLOCK < 32\"]",
       "scale.toml:4: the constraints leave no configuration; \"BLOCK < 32\" removes the most, 2 of 3"},
      {"[16, 32, 64]", "[512]", "\"the work-group of 'scale' fits device.max_group_size\" removes the most"},
      {"[arguments]", "[default]\nBLOCK = 8\n[arguments]",
       "scale.toml:10: 8 is not among the values of 'BLOCK'"},
      {"[]\n", "[\"BLOCK > 16\"]\ndefault = { BLOCK = 16 }\n",
       "scale.toml:4: this configuration breaks the constraint"},
      {"constraints = []", "options = [\"-I inc\"]", "scale.toml:3: name folders in 'include_dirs'"}};
  for (const auto& mistake : cases) {
    const auto start = [&] {
      const Problem problem = scale_with(mistake[0], mistake[1]);
      const Descriptor device = small_gpu();
      const Space space = space_of(problem, problem.sizes[0], &device);
      check_launches(problem, problem.sizes[0], device, space, opening_of(problem, space).baseline);
    };
    EXPECT_THAT(error_of(start), HasSubstr(mistake[2]));
  }
}

TEST(ProblemFile, DeepNestingIsRefused) {
  std::string dotted = "a";
  for (int i = 0; i < 200'000; ++i) dotted += ".a";
  for (const std::string& line : {dotted + " = 1", "a = " + std::string(200'000, '[')}) {
    EXPECT_THAT(error_of([&] { scale_with("constraints = []", line); }), HasSubstr("scale.toml:3: "));
  }
}

TEST(ProblemFile, WindowsFilesAreTheSameProblem) {
  Files windows = scale_files();
  for (auto& [path, text] : windows) {
    for (size_t at = text.find('\n'); at != std::string::npos; at = text.find('\n', at + 2)) {
      text.insert(at, "\r");
    }
    text.insert(0, "\xEF\xBB\xBF");
  }
  EXPECT_EQ(key_of(load_scale(windows)), key_of(load_scale()));
}

TEST(ProblemFile, SizesMayBeListsGridsOrOverridden) {
  const auto sizes = [](const Problem& problem) {
    std::vector<std::string> all;
    for (const Sizes& each : problem.sizes) all.push_back(to_string(each));
    return all;
  };
  EXPECT_THAT(sizes(scale_with("n = 4096", "n = [1, \"2**3\"]\nm = [2, 3]")),
              ElementsAre("m=2 n=1", "m=3 n=1", "m=2 n=8", "m=3 n=8"));
  EXPECT_THAT(sizes(scale_with("[sizes]\nn = 4096", "[[sizes]]\nn = 1\nm = 2\n[[sizes]]\nn = 5")),
              ElementsAre("m=2 n=1", "m=2 n=5"));
  EXPECT_THAT(sizes(load_scale({}, {{{{"n", 3}}, {{"n", 4}}}})), ElementsAre("n=3", "n=4"));
}

TEST(ProblemFile, LaunchesFollowTheirConditionsAndRoundUp) {
  const Problem problem =
      scale_with("groups = [\"ceil_div(n, BLOCK)\"]", "global = [\"n + 1\"]\nwhen = \"BLOCK > 16\"");
  EXPECT_THAT(plan_variant(problem, problem.sizes[0], {{"BLOCK", Value(16)}}, small_gpu()).launches,
              IsEmpty());
  EXPECT_THAT(
      plan_variant(problem, problem.sizes[0], {{"BLOCK", Value(64)}}, small_gpu()).launches.at(0).global,
      ElementsAre(4160));
}

TEST(ProblemFile, ASizeThatAConstraintExcludesIsNotChecked) {
  const Problem problem = scale_with("[]", R"(["n % (n // (BLOCK * 8)) >= 0", "n >= BLOCK * 8"])");
  EXPECT_THAT(allowed_check_sizes(problem, problem.sizes[0], {{"BLOCK", Value(16)}}, small_gpu()),
              ElementsAre(problem.sizes[0]));
}

TEST(Includes, AreFoundGuardedAndSkippedInComments) {
  const Problem problem = load_scale(
      {{"scale.toml", replaced(kScaleToml, "constraints = []", "include_dirs = [\"../lib\"]")},
       {"scale.cl", "#include \"sub/a.h\"\n/*\n#include \"no.h\"\n*/\n#if 0\n#include \"no.h\"\n#endif\n"},
       {"sub/a.h", "#pragma once\n # include <b.h> // from the library\nint in_a;"},
       {"../lib/b.h", "#include \"c.h\"\nint in_b;"},
       {"../lib/c.h", "#include \"b.h\"\nint in_c;"}});
  EXPECT_THAT(problem.kernel()->source.text, AllOf(HasSubstr("#line 3 \"sub/a.h\"\nint in_a;"),
                                                   HasSubstr("int in_b;"), HasSubstr("int in_c;")));
  EXPECT_THAT(error_of([] {
                load_scale({{"factor.h", "\n#include \"gone.h\""}});
              }),
              HasSubstr("factor.h:2: the included file 'gone.h'"));
  EXPECT_THAT(error_of([] {
                load_scale({{"factor.h", "#include HEADER"}});
              }),
              HasSubstr("factor.h:1: #include must name"));
}

TEST(Includes, ThatAreMissingAndLeadOutsideBecomeErrors) {
  const auto flattened = [](const std::string& line) {
    return load_scale({{"factor.h", "#if A\n" + line + "\n#endif"}, {"../common/x.h", "int in_x;"}})
        .kernel()
        ->source.text;
  };
  for (const std::string name : {"</abs/y.h>", "\"/abs/y.h\"", "<../y.h>", "\"sub/../../y.h\""}) {
    EXPECT_THAT(
        flattened("#include " + name),
        AllOf(HasSubstr("#line 2 \"factor.h\"\n#error \"the included file '"), Not(HasSubstr("#include"))));
  }
  EXPECT_THAT(flattened("#include \"../common/x.h\""), HasSubstr("int in_x;"));
  for (const std::string kept : {"#include <driver.h>", "#include \"sub/../..y.h\"", "#import <driver.h>",
                                 "// #include \"../y.h\"", "/*\n#import </abs/y.h>\n*/"}) {
    EXPECT_THAT(flattened(kept), HasSubstr("\n" + kept + "\n"));
  }
}

TEST(Includes, InOtherSpellingsCannotLeadOutside) {
  for (const std::string lines :
       {"#import </abs/y.h>", "#import NAME", "#embed \"../y.h\"", "#inc\\\nlude </abs/y.h>",
        "#\\ \r\ninclude <../y.h>", "%:include </abs/y.h>", "?\?=include </abs/y.h>", "\f#include </abs/y.h>",
        "#/*\n*/include </abs/y.h>", "#inc?\?/\nlude NAME"}) {
    EXPECT_THAT(error_of([&] {
                  load_scale({{"factor.h", "\n" + lines}});
                }),
                AllOf(HasSubstr("factor.h:2: "), HasSubstr("a file of the worker's machine")))
        << lines;
  }
  for (const std::string lines : {"int a;\r#include </abs/y.h>", "// \\\n/*\n#include </abs/y.h>\n// */"}) {
    EXPECT_THAT(error_of([&] { load_scale({{"factor.h", lines}}); }), HasSubstr("worker's machine")) << lines;
  }
}

TEST(Options, CannotNameFilesOrFolders) {
  const auto planned = [](const std::string& options) {
    const Problem problem = scale_with("constraints = []", "options = [" + options + "]");
    return plan_variant(problem, problem.sizes[0], {{"BLOCK", Value(16)}}, small_gpu()).options;
  };
  for (const char* options : {"'-Iinc'", "'-w', '-include y.h'", R"("-w\t-isystem inc")",
                              "'--include-directory=inc'", "'@more'", R"('"-I" inc')", "'-Wp,-imacros,y.h'",
                              "'-unheard-of=../y'", R"('-{"I" if BLOCK == 16 else "D"}inc')"}) {
    EXPECT_THAT(error_of([&] { planned(options); }),
                HasSubstr("scale.toml:3: name folders in 'include_dirs'"))
        << options;
  }
  EXPECT_EQ(planned(R"('-cl-std=CL1.2 -DA=1/2', '-D', 'B=3/4', '-DC="5 / 6"', '-O{BLOCK // 8}')"),
            R"(-cl-std=CL1.2 -DA=1/2 -D B=3/4 -DC="5 / 6" -O2)");
}

TEST(TrialKey, ChangesWithAllThatDecidesAResult) {
  Descriptor other_driver = small_gpu();
  other_driver.driver = "2.0";
  const std::vector<std::string> keys{key_of(load_scale()),
                                      key_of(load_scale(), 32),
                                      key_of(load_scale(), 16, other_driver),
                                      key_of(load_scale({}, {{}, false})),
                                      key_of(load_scale({{"factor.h", "#define FACTOR 2.0f"}})),
                                      key_of(load_scale({{"reference.cl", "// another"}})),
                                      key_of(scale_with("4096", "4000")),
                                      key_of(scale_with("\"read\"", "\"read\", fill = 1")),
                                      key_of(scale_with("[verify]", "[verify]\nrtol = 0.1")),
                                      key_of(scale_with("constraints = []", "options = \"-cl-mad-enable\"")),
                                      key_of(scale_with("ceil_div(n, BLOCK)", "n"))};
  EXPECT_EQ(std::set(keys.begin(), keys.end()).size(), keys.size());
}

TEST(TrialKey, IgnoresTheRestOfTheSpaceAndNeverChanges) {
  EXPECT_EQ(key_of(scale_with("[16, 32, 64]", "[8, 16]  # a comment")), key_of(load_scale()));
  EXPECT_EQ(key_of(scale_with("{ n = 77 }", "{ n = 78 }")), key_of(load_scale()));
  // Stores are full of these: a release that hashes otherwise would measure everything again.
  EXPECT_EQ(key_of(load_scale({{"factor.h", "#define FACTOR 2\n"}})), "9500587ca74fcb6e85f1d8f61aadd08f");
}

TEST(Npy, ConvertsToTheBufferTypeOrSaysWhyNot) {
  const auto read = [](const std::string& file, ElementType type, size_t count) {
    return read_npy(file, "x.npy", type, count, {"p.toml", 2});
  };
  const std::string floats = read(npy<double>("<f8", "(2, 1)", {1.5, -2}), ElementType::kFloat32, 2);
  std::array<float, 2> values{};
  std::memcpy(values.data(), floats.data(), sizeof values);
  EXPECT_THAT(values, ElementsAre(1.5F, -2.0F));
  EXPECT_EQ(read(npy<float>("<f4", "()", {1}), ElementType::kHalf, 1), std::string("\x00\x3c", 2));
  EXPECT_EQ(read(npy<float>("<f4", "(1,)", {1}), ElementType::kBfloat16, 1), "\x80\x3f");
  EXPECT_EQ(read(npy<uint16_t>(">i2", "(1,)", {0x0500}), ElementType::kInt8, 1), "\x05");

  const auto refusal = [&](const std::string& file, size_t count) {
    return error_of([&] { read(file, ElementType::kInt8, count); });
  };
  EXPECT_EQ(refusal(npy<int32_t>("<i4", "(2,)", {1, 300}), 2),
            "p.toml:2: 'x.npy' holds 300 at index 1, which is no int8");
  EXPECT_THAT(refusal(npy<int8_t>("|i1", "(2,)", {1, 2}), 3),
              HasSubstr("holds 2 elements, but the buffer has 3"));
  EXPECT_THAT(refusal(npy<int8_t>("|i1", "(3,)", {1, 2}), 3), HasSubstr("cut short"));
  EXPECT_THAT(refusal(npy<int8_t>("|i1", "(2, 2)", {1, 2, 3, 4}, "True"), 4), HasSubstr("Fortran order"));
  EXPECT_THAT(refusal(npy<double>("<c8", "(1,)", {0}), 1), HasSubstr("type '<c8'"));
  EXPECT_THAT(refusal("1, 2, 3, 4, 5, 6, 7", 1), HasSubstr("not a .npy file"));
}

TEST(Descriptor, ComesFromWhatTheDriverReports) {
  EXPECT_EQ(
      identify({"AuthenticAMD", "pthread-haswell-AMD EPYC 7B13 64-Core", "cpu", {}, {}, {{0x19, 1}}}).label(),
      "AMD EPYC 7B13 64-Core (amd cpu zen3)");
  EXPECT_EQ(
      identify({"GenuineIntel", "cpu-skylake-avx512-11th Gen Core i7-1165G7", "cpu", {}, {}, {{6, 0x8c}}})
          .label(),
      "11th Gen Core i7-1165G7 (intel cpu tigerlake)");
  EXPECT_EQ(identify({"NVIDIA Corporation", "GeForce RTX 3070", "gpu", {}, {{8, 6}}, {}}).label(),
            "GeForce RTX 3070 (nvidia gpu ampere)");
  EXPECT_EQ(
      identify({"Advanced Micro Devices, Inc.", "gfx90a:xnack-", "gpu", "Instinct MI250X", {}, {}}).label(),
      "Instinct MI250X (amd gpu cdna2)");
  EXPECT_EQ(identify({"Acme", "Rocket", "accelerator", {}, {}, {}}).label(),
            "Rocket (unknown accelerator unknown)");
}

}  // namespace
}  // namespace tunefarm::test
