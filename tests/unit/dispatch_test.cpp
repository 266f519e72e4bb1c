#include "choice/padding.h"
#include "common/csv.h"
#include "problem/calls.h"
#include "search/dispatch/portfolio.h"
#include "tests/support/made_up.h"

namespace tunefarm::test {
namespace {

// A is fastest at n = 4 ^ A, and 30% slower for each step away.
Outcome suited_to_size(const Config& config, const wire::Task& task) {
  const double ideal = std::log2(static_cast<double>(sizes_from(task.sizes(0)).at("n"))) / 2;
  return timed(std::pow(1.3, std::abs(static_cast<double>(a_of(config)) - ideal)));
}

wire::ToCoordinator::Submit over_sizes(const Problem& problem, uint32_t max_variants) {
  auto submit = submission(problem, "exhaustive", 100);
  submit.mutable_dispatch()->set_max_variants(max_variants);
  return submit;
}

int64_t a_at(StoreReader& store, int64_t n) {
  return a_of(
      answer_for(store, {.device = small_gpu(), .size_changes = {{"n", n}}, .prefers_portfolio = true})
          .config);
}

TEST(Dispatch, TwoVariantsShareSixSizesByAReadableRule) {
  Simulation lab{suited_to_size, 3};
  const auto submit = over_sizes(line_problem({4, 16, 64, 256, 1024, 4096}), 2);
  lab.run(submit);
  const Portfolio portfolio = lab.store.portfolios_of("scale").at(0);
  ASSERT_EQ(portfolio.rule.size(), 2);
  EXPECT_EQ(portfolio.rule[0].when, "n <= 130");
  EXPECT_NEAR(portfolio.loss, std::pow(1.3, 4.0 / 6) - 1, 1e-9);
  EXPECT_GT(portfolio.expected_loss.value(), portfolio.loss);
  EXPECT_EQ(a_at(lab.store, 100), 2);
  EXPECT_EQ(a_at(lab.store, 1 << 20), 5);
  EXPECT_FALSE(answer_for(lab.store, {.device = small_gpu(), .size_changes = {{"n", 100}}}).size_was_tuned);
  EXPECT_EQ(a_of(answer_for(lab.store, {.device = small_gpu(), .size_changes = {{"n", 4}}}).config), 1);

  const size_t measured = lab.measured;
  lab.run(over_sizes(line_problem({4, 16, 64, 256, 1024, 4096}), 6));
  EXPECT_EQ(lab.measured, measured);
  EXPECT_EQ(lab.store.portfolios_of("scale").at(0).loss, 0);
}

TEST(Dispatch, CallsDecideWhichSizeMatters) {
  Simulation lab{suited_to_size};
  auto submit = over_sizes(line_problem({4, 64, 4096}), 1);
  for (const double calls : {1.0, 1.0, 1e6}) submit.mutable_dispatch()->add_calls(calls);
  lab.run(submit);
  EXPECT_EQ(a_at(lab.store, 4), 6);
  submit.mutable_dispatch()->add_calls(1);
  EXPECT_THAT(error_of([&] { lab.run(submit); }), HasSubstr("calls do not fit"));
}

TEST(Dispatch, AWinnerThatIsWrongAtAnotherSizeStaysOut) {
  Simulation lab{[](const Config& config, const wire::Task& task) {
    const bool is_wrong = a_of(config) == 1 && sizes_from(task.sizes(0)).at("n") == 4096;
    return is_wrong ? failure(Status::kWrongResult, "overflow") : suited_to_size(config, task);
  }};
  const RunReport small = lab.run(over_sizes(line_problem({4, 4096}), 4));
  EXPECT_NE(a_of(winner_of(small)), 1);
  EXPECT_THAT(small.find(1)->outcome.evidence, HasSubstr("a wrong result when tuned at n=4096"));
  EXPECT_EQ(a_at(lab.store, 4), a_of(winner_of(small)));
  const Portfolio portfolio = lab.store.portfolios_of("scale").at(0);
  for (const Config& variant : portfolio.variants) EXPECT_NE(a_of(variant), 1);
}

TEST(Dispatch, AWinnerThatCrashesAtAnotherSizeKeepsItsOwnButJoinsNoPortfolio) {
  Simulation lab{[](const Config& config, const wire::Task& task) {
    const bool crashes = a_of(config) == 1 && sizes_from(task.sizes(0)).at("n") == 4096;
    return crashes ? failure(Status::kLaunchError, "too large") : suited_to_size(config, task);
  }};
  const RunReport small = lab.run(over_sizes(line_problem({4, 4096}), 4));
  EXPECT_EQ(a_of(winner_of(small)), 1);
  EXPECT_THAT(small.notes, ElementsAre(HasSubstr("leaves out 1")));
}

TEST(Dispatch, AVariantRunsOnlyAtItsMultiplesAndPaddingSuitsThemAll) {
  Simulation lab{[](const Config& config, const wire::Task& /*task*/) {
    return timed(10 - static_cast<double>(a_of(config)));
  }};
  lab.run(over_sizes(line_problem({40, 66, 77}, "[multiples]\nn = \"A\"\n", "[1, 4, 6]"), 4));
  for (const auto& [n, a] : {std::pair{101, 1}, {104, 4}, {102, 6}}) EXPECT_EQ(a_at(lab.store, n), a) << n;
  const Catalog catalog = catalog_in(lab.store);
  const Padding padding =
      padding_for(catalog, choose(catalog, {.device = small_gpu(), .size_changes = {{"n", 100}}}),
                  {{"n", 100}})
          .value();
  EXPECT_EQ(padding.multiples.at("n"), 12);
  EXPECT_EQ(padding.padded.at("n"), 108);
  EXPECT_NEAR(padding.wasted_memory, 0.08, 1e-9);
}

TEST(Dispatch, FaultsChangeNeitherThePortfolioNorTheWinners) {
  const auto outcome_with = [](uint64_t seed, double trouble) {
    Simulation lab{suited_to_size, 4, seed, trouble};
    auto submit = submission(line_problem({5, 70, 1000}), "random", 3);
    lab.run(seed % 2 == 0 ? submit : as_order(submit));
    Portfolio portfolio = lab.store.portfolios_of("scale").at(0);
    portfolio.finished_at = 0;
    portfolio.campaign.clear();
    std::string all = to_wire(portfolio).SerializeAsString();
    for (const wire::Progress::Run& run : lab.last.runs())
      all += to_string(winner_of(read_report(lab.store, run)));
    return all;
  };
  const std::string calm = outcome_with(0, 0);
  for (uint64_t seed = 1; seed <= 40; ++seed) EXPECT_EQ(outcome_with(seed, 0.1), calm) << seed;
}

TEST(Dispatch, TheRuleFindsAProductAndIgnoresNoise) {
  Portfolio all{.variants = {{{"A", Value(0)}}, {{"A", Value(1)}}, {{"A", Value(2)}}}};
  Random random(1);
  for (int64_t m = 1; m <= 1 << 14; m *= 2) {
    for (int64_t n = 1; n <= 1 << 14; n *= 2) {
      const double small = m * n <= 4096 ? 1 : 2;
      const std::vector<double> times_ms{small, 3 - small, small * (0.995 + 0.02 * random.unit())};
      all.sizes.push_back(
          {{{"m", m}, {"n", n}}, {}, std::ranges::min(times_ms), {times_ms.begin(), times_ms.end()}});
    }
  }
  const Portfolio few = narrow_portfolio(all, 3).value();
  EXPECT_EQ(few.variants.size(), 2);
  ASSERT_EQ(few.rule.size(), 2);
  EXPECT_EQ(few.rule[0].when, "m * n <= 6000");
  EXPECT_LT(few.expected_loss.value(), 0.01);
}

TEST(Calls, AFileAsPeopleSaveItGivesTheCleanOnesCounts) {
  const Sizes base{{"k", 7}, {"m", 1}, {"n", 1}};
  const std::map<Sizes, double> counts{{{{"k", 7}, {"m", 8}, {"n", 16}}, 5},
                                       {{{"k", 7}, {"m", 64}, {"n", 2}}, 1}};
  for (const char* text :
       {"m,n,calls\n8,16,5\n# rare\n6.4E+01,2,1\n",
        "\xEF\xBB\xBF"
        "Count;N;M\r\n2;16;8\r\n\r\n;;\r\n1;2;64\r\n3;16;8",
        "Calls by m, in May\n\nm\tn\tlayer\tcalls\n8\t16\tone\t5.0\n64\t2\ttwo\t1\n9\t9\tnone\t0\n",
        "\"m\", \"n\"\r8,16\r8,16\r8,16\r8,16\r8,16\r64,2\r"}) {
    EXPECT_EQ(read_calls(text, "calls.csv", base).counts, counts) << text;
  }
}

TEST(Csv, QuotesProtectSeparatorsAndAreTextWhereUnpaired) {
  const auto cells_of = [](std::string_view text) { return read_csv(text, ',').at(0).cells; };
  EXPECT_THAT(cells_of(R"( a b , " c,""d"" " ,,e"f,"g"h",)"),
              testing::ElementsAre("a b", R"( c,"d" )", "", "e\"f", "g\"h", ""));
  EXPECT_THAT(cells_of("\"two\r\nlines\",\"open"), testing::ElementsAre("two\r\nlines", "open"));
  EXPECT_EQ(read_csv("a\r\n\r\n,\nb\rc", ',').at(2).line, 5);
}

TEST(Calls, WhatIsAmbiguousIsRefusedWithItsLine) {
  const auto error_in = [](const std::string& text) {
    return error_of([&] { read_calls(text, "calls.csv", {{"n", 1}}); });
  };
  EXPECT_THAT(error_in("n;calls\n8;1\n1.024;2\n"), AllOf(HasSubstr("calls.csv:3"), HasSubstr("'1.024'")));
  EXPECT_THAT(error_in("n,calls\n1,024,2\n"), HasSubstr("more cells"));
  EXPECT_THAT(error_in("n,calls\n#VALUE!,2\n"), HasSubstr("'#VALUE!'"));
  EXPECT_THAT(error_in("n,calls\n8\n"), HasSubstr("column 'calls'"));
  EXPECT_THAT(error_in("n,N\n8,8\n"), HasSubstr("two columns give n"));
  EXPECT_THAT(error_in("8,1\n"), HasSubstr("no row is a header"));
  EXPECT_THAT(error_in("n,calls\n"), HasSubstr("no calls"));
  std::string many = "n\n";
  for (size_t n = 0; n <= kMaxSizes; ++n) many += std::to_string(n) + "\n";
  EXPECT_THAT(error_in(many), HasSubstr("limit of 1000"));
}

}  // namespace
}  // namespace tunefarm::test
