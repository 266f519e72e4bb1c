// Reading HLO, and writing it back.
#include "tests/support/modules.h"

namespace tunefarm::test {
namespace {

TEST(Hlo, ReadsCallsLoopsAndMetadata) {
  const TunedModule tuned(constructs(), "tpu-v4");
  EXPECT_EQ(tuned.row("grown").operation->repeats, 10);
  EXPECT_FALSE(tuned.row("doubled").operation->work.writes_memory);
  EXPECT_THAT(tuned.model().graph().warnings, ElementsAre(HasSubstr("custom-call (line 50)")));
  EXPECT_LT(tuned.after.seconds, tuned.before.seconds);
  EXPECT_EQ(tuned.row("grown").placement, "{0,1}");
  EXPECT_EQ(tuned.row("foreign").placement, "{1,0}") << "a custom call keeps its layouts";
  EXPECT_THAT(tuned.text(), HasSubstr("source_file=\"a {b}.py\" source_line=3}"));
}

TEST(Hlo, TheWayItIsSavedMakesNoDifference) {
  const double seconds = TunedModule(constructs(), "tpu-v4").after.seconds;
  std::string bare = constructs();
  std::erase(bare, '%');
  std::string windows = "\xEF\xBB\xBF\r\n// a note\r\n";
  for (const char letter : constructs())
    windows += letter == '\n' ? std::string(" \r\n") : std::string(1, letter);
  for (const std::string& text : {bare, windows})
    EXPECT_EQ(TunedModule(text, "tpu-v4").after.seconds, seconds);
}

TEST(Hlo, IsKnownByItsFirstWords) {
  EXPECT_TRUE(hlo::looks_like_module("// a note\n\nHloModule m"));
  EXPECT_FALSE(hlo::looks_like_module("// a note\n{}"));
}

TEST(Hlo, WhatIsWrittenBackCostsWhatWasPromised) {
  for (const char* device : {"tpu-v4", "a100"}) {
    const TunedModule tuned(constructs(), device);
    EXPECT_NEAR(TunedModule(tuned.text(), device).before.seconds / tuned.after.seconds, 1, 1e-3) << device;
  }
}

TEST(Hlo, AnyLayoutsAreWrittenBackWithTheCopiesThatTheyNeed) {
  for (const char* device : {"tpu-v4", "ipu-mk2", "a100"}) {
    const TunedModule tuned(constructs(), device);
    Random random(1);
    layout::Verifier verifier;
    for (const Point& point : tuned.space.samples(random, 30)) {
      EXPECT_EQ(
          layout::why_inconsistent(tuned.model().rewritten(point), tuned.model().visible()).value_or(""), "");
      EXPECT_EQ(verifier.why_wrong(tuned.model(), point).value_or(""), "");
    }
  }
  EXPECT_EQ(
      layout::why_inconsistent(entry_of("x = f32[2,3]{0,1} parameter(0)\n y = f32[2,3]{1,0} negate(x)"), 2)
          .value_or(""),
      "'y' needs {1,0}, and is given {0,1}");
}

TEST(Hlo, TheEntrysLayoutsCanBeKept) {
  const std::string header = constructs().substr(0, constructs().find('\n'));
  EXPECT_THAT(TunedModule(constructs(), "tpu-v4").text(), Not(HasSubstr(header)));
  const TunedModule kept(constructs(), "tpu-v4", {.keeps_entry_layouts = true});
  EXPECT_THAT(kept.text(), AllOf(HasSubstr(header), HasSubstr("%x = f32[200,3]{1,0} parameter(0)")));
  EXPECT_LE(kept.after.seconds, kept.before.seconds);
}

TEST(Hlo, OnlyACounterWithConstantsGivesALoopsTrips) {
  const auto trips = [](const std::string& from, const std::string& to) {
    const TunedModule tuned(replaced(constructs(), from, to), "ipu-mk2");
    return std::pair(tuned.row("grown").operation->repeats, tuned.model().graph().warnings.size() > 1);
  };
  EXPECT_EQ(trips("%one = s32[] constant(1)", "%one = s32[] constant(4)"), std::pair(3.0, false));
  EXPECT_EQ(trips("%start = s32[] constant(0)", "%start = s32[] constant(8)"), std::pair(2.0, false));
  EXPECT_EQ(trips("%ten = s32[]", "%ten = f32[]"), std::pair(1.0, true));
  EXPECT_EQ(trips("add(%done, %one)", "multiply(%done, %one)"), std::pair(1.0, true));
  EXPECT_EQ(trips("body=%step", R"(body=%step, backend_config={"known_trip_count":{"n":"7"}})"),
            std::pair(7.0, false));
}

TEST(Hlo, MemorySpacesAndWhatACustomCallExpectsSurvive) {
  const TunedModule tuned(entry_of("x = f32[90000,3]{1,0:T(8,128)S(5)} parameter(0)\n"
                                   "y = f32[90000,3]{1,0:T(8,128)S(1)} negate(x)\n z = f32[] custom-call(y)"),
                          "tpu-v4");
  EXPECT_THAT(tuned.text(), AllOf(HasSubstr("x = f32[90000,3]{0,1:S(5)} parameter"),
                                  HasSubstr("f32[90000,3]{1,0:T(8,128)S(1)} copy(y)")));
}

TEST(Hlo, ABarrierPassesAnyLayout) {
  const TunedModule tuned(
      entry_of(
          "x = f32[90000,3] parameter(0)\n y = f32[90000,3] opt-barrier(x)\n z = f32[90000,3] negate(y)"),
      "tpu-v4");
  EXPECT_THAT(tuned.text(), HasSubstr("y = f32[90000,3]{0,1} opt-barrier(x)"));
  EXPECT_EQ(tuned.after.copies, 0);
}

TEST(Hlo, AModuleWithoutTensorsHasOneConfiguration) {
  const TunedModule tuned(entry_of("ROOT nothing = () tuple()"), "tpu-v4");
  EXPECT_EQ(tuned.space.count(), 1);
  EXPECT_GT(tuned.after.seconds, 0);
}

TEST(Hlo, MistakesGetTheirLineAndCause) {
  const std::vector<std::array<std::string, 3>> cases{
      {"%x = f32[200,3]{1,0}", "%x = f32[200,3]{1,1}", "m.hlo:35: the layout {1,1} does not name each"},
      {"{1,0:T(8,128)}", "{1,0:T(8,128)7}", "m.hlo:29: expected a tile"},
      {"%x = f32", "%x = f33", "m.hlo:35: unknown element type 'f33'"},
      {"transpose(%last)", "transpose(%lost)",
       "m.hlo:42: no earlier instruction of this computation is called 'lost'"},
      {"f32[3,20,10]{2,1,0} reshape", "f32[3,20,11]{2,1,0} reshape",
       "m.hlo:43: the reshape 'cubes': it changes the number"},
      {"dimensions={1,2}", "dimensions={1,7}", "m.hlo:47: the reduce 'sums': dimensions names dimension 7"},
      {"body=%step", "body=%main", "m.hlo:40: no earlier computation is called 'main'"},
      {"index=1\n  %turned", "index=2\n  %turned",
       "m.hlo:41: the get-tuple-element 'last': its operand has no such part"},
      {"%zero = f32[]", "%part = f32[]", "m.hlo:46: 'part' is defined twice"},
      {"%x = f32[200,3]", "%x = f32[99999999999,99999999999]", "m.hlo:35: the shape passes the limit"},
      {"%x = f32[200,3]", "%x = " + std::string(100000, '('), "m.hlo:35: tuples are nested past the limit"}};
  for (const auto& each : cases)
    EXPECT_THAT(error_of([&] { load_module(replaced(constructs(), each[0], each[1])); }), HasSubstr(each[2]));
  EXPECT_THAT(error_of([] { load_module("module @jit_f {}"); }), HasSubstr("StableHLO"));
}

TEST(Hlo, TextThatIsCutOffAnywhereIsRefusedAtItsLastLine) {
  const std::string whole = constructs();
  for (size_t length = 1; length < whole.rfind('}'); length += 3) {
    const std::string text = whole.substr(0, length);
    const auto line = std::ranges::count(text.substr(0, text.find_last_not_of(" \n")), '\n') + 1;
    ASSERT_THAT(error_of([&] { load_module(text); }), HasSubstr("m.hlo:" + std::to_string(line) + ": "))
        << length;
  }
}

}  // namespace
}  // namespace tunefarm::test
