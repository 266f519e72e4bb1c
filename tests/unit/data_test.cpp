// The generator and the surveys on the host. tests/data holds the devices against it.
#include <numeric>
#include <set>

#include "kernels/builtin.h"
#include "tests/support/device_data.h"
#include "tests/support/problems.h"
#include "worker/runner/measure/comparison.h"
#include "worker/runner/measure/contents.h"
#include "worker/runner/measure/fresh_contents.h"
#include "worker/runner/measure/vault.h"

namespace tunefarm::test {
namespace {

std::vector<WideNumber> values_in(const data::Elements& elements, const ElementTraits& type, size_t count) {
  const std::string bytes = elements.first(count * type.bytes);
  std::vector<WideNumber> values;
  for (size_t i = 0; i < count; ++i) values.push_back(type.load(&bytes[i * type.bytes]));
  return values;
}

TEST(Generator, FillsItsRangeEvenlyAndNeverLeavesIt) {
  constexpr size_t kCount = 8000;
  for (const ElementTraits& type : element_types()) {
    std::vector<data::RandomRange> ranges{{0, 64}, {type.lowest, type.highest}};
    if (type.is_floating_point) ranges.insert(ranges.end(), {{-1, 1}, {0.1, 7.7}, {-300, -0.3}});
    for (const data::RandomRange& range : ranges) {
      SCOPED_TRACE(fmt::format("{} from {} to {}", type.name, range.low, range.high));
      const std::vector<WideNumber> values = values_in(data::random_pattern(type, range, 1), type, kCount);
      const WideNumber span = range.high - range.low;
      EXPECT_GE(std::ranges::min(values), range.low);
      EXPECT_LT(std::ranges::max(values), range.high);
      // The numbers of a float8 lie far apart.
      EXPECT_LT(std::ranges::min(values),
                range.low + span / (type.is_floating_point && type.bytes == 1 ? 6 : 20));
      EXPECT_GT(std::ranges::max(values), range.high - span / 7);
      const WideNumber mean = std::reduce(values.begin(), values.end()) / kCount;
      EXPECT_NEAR(static_cast<double>((mean - range.low) / span), 0.5, 0.03);
    }
  }
}

TEST(Generator, NeighboursAndSeedsAreUncorrelated) {
  constexpr size_t kCount = 1 << 16;
  for (const ElementType name : {ElementType::kFloat32, ElementType::kFloat64}) {
    const ElementTraits& type = traits_of(name);
    const auto drawn = [&](uint64_t turn) {
      return values_in(data::random_pattern(type, {0.5, 1, {}, true}, data::draw_64_bits(0, turn)), type,
                       2 * kCount);
    };
    const std::vector<WideNumber> one = drawn(0);
    const auto mean_product = [&](const std::vector<WideNumber>& other, size_t lag) {
      return static_cast<double>(std::inner_product(&one[0], &one[kCount], &other[lag], 0.0L) / kCount);
    };
    constexpr double kFiveDeviations = 5 * 0.58 / 256;
    for (size_t lag = 1; lag < kCount; lag *= 2)
      EXPECT_NEAR(mean_product(one, lag), 0, kFiveDeviations) << lag;
    EXPECT_NEAR(mean_product(drawn(1), 0), 0, kFiveDeviations);
  }
}

TEST(Generator, StepsAreWholeAndEndBeforeTheRangeDoes) {
  const auto drawn = [](ElementType name, const data::RandomRange& range) {
    const std::vector<WideNumber> values =
        values_in(data::random_pattern(traits_of(name), range, 2), traits_of(name), 500);
    return std::set<float>(values.begin(), values.end());
  };
  EXPECT_THAT(drawn(ElementType::kFloat32, {0.5, 1, 0.25, true}), ElementsAre(-0.75F, -0.5F, 0.5F, 0.75F));
  EXPECT_THAT(drawn(ElementType::kFloat32, {0, 0.9, 0.3}), ElementsAre(0, 0.3F, 0.6F));
  EXPECT_THAT(drawn(ElementType::kHalf, {-2, 1, 100}), ElementsAre(-2));
  EXPECT_THAT(drawn(ElementType::kInt16, {-5, 6, 5}), ElementsAre(-5, 0, 5));
  EXPECT_THAT(drawn(ElementType::kInt64, {1, 3, {}, true}), ElementsAre(-2, -1, 1, 2));
}

TEST(Generator, RoundsAsTheHostsTypesDo) {
  for (const ElementTraits& type : element_types()) {
    const data::Format format = data::format_of(type);
    for (uint64_t turn = 0; turn < 5000 && type.is_floating_point; ++turn) {
      // With at most 24 digits, the host's way through float32 rounds only once.
      const int digits = type.bytes < 4 ? 24 : 62;
      const auto number = static_cast<int64_t>(data::draw_64_bits(3, turn)) >> (64 - digits + turn % 20);
      const int exponent = (turn % 2 == 0 ? format.min_exponent : 4) - digits - static_cast<int>(turn % 9);
      const WideNumber exact = std::ldexp(static_cast<WideNumber>(number), exponent);
      if (type.type == ElementType::kBfloat16 && static_cast<float>(exact) != exact) continue;
      ASSERT_EQ(data::value_of(type, data::nearest_real(&format, number, exponent)),
                data::value_of(type, data::bits_of(type, exact)))
          << type.name << " " << exact;
    }
  }
}

TEST(Generator, PermutesAnyCount) {
  const ElementTraits& type = traits_of(ElementType::kInt32);
  for (const size_t count : {1, 2, 3, 64, 65, 5000}) {
    const std::vector<WideNumber> values = values_in(data::permutation_pattern(type, count, 4), type, count);
    EXPECT_EQ(std::set(values.begin(), values.end()).size(), count);
    EXPECT_EQ(std::ranges::max(values), count - 1);
  }
}

// Enough elements for several threads, and for blocks that the vectorized loops do not fill.
TEST(Generator, GivesTheSameElementsOneByOneAndInBulk) {
  constexpr size_t kCount = (size_t{4} << 20) + 77;
  const ElementTraits& type = traits_of(ElementType::kFloat32);
  const data::Pattern pattern = data::random_pattern(type, {-1, 1}, 5);
  std::string bulk = data::Elements(pattern).first(kCount * type.bytes);
  for (size_t i = 0; i < kCount; i += 1021)
    ASSERT_EQ(data::Elements(bulk).at(i, type), data::element_of(&pattern, i));
  for (const size_t i : {kCount - 1, kCount / 2, size_t{9}}) {
    bulk[i * type.bytes] ^= 1;
    EXPECT_EQ(data::find_first(data::question_of(data::kUnequal, type), {bulk, pattern}, {0, kCount}), i);
  }
  EXPECT_EQ(data::survey(data::question_of(data::kUnequal, type), {bulk, pattern}, {0, kCount}).count, 3);
}

TEST(Generator, FreshContentsDifferAtEachTurn) {
  const Problem problem = load_scale();
  const BoundArgument x =
      plan_variant(problem, problem.sizes[0], {{"BLOCK", Value(16)}}, small_gpu()).arguments[1];
  const std::string usual = initial_contents(x, problem.files);
  FreshContents fresh(x, usual, 0);
  std::set<uint64_t> firsts{data::Elements(usual).at(0, x.traits())};
  for (int turn = 0; turn < 20; ++turn) firsts.insert(data::Elements(fresh.next(usual)).at(0, x.traits()));
  EXPECT_EQ(firsts.size(), 21);
}

TEST(Survey, JudgesAsWideArithmeticDoes) {
  for (const ElementTraits& type : element_types()) {
    const data::Format format = data::format_of(type);
    size_t misses = 0;
    constexpr uint64_t kTurns = 4000;
    for (uint64_t turn = 0; turn < kTurns && type.is_floating_point; ++turn) {
      // The found bits are the expected ones with some of the lowest changed, at any exponent.
      const uint64_t expected = data::draw_64_bits(6, turn) >> (64 - 8 * type.bytes);
      const uint64_t found = expected ^ (data::draw_64_bits(7, turn) >> (63 - turn % (8 * type.bytes)));
      const WideNumber want = data::value_of(type, expected);
      const WideNumber got = data::value_of(type, found);
      const double atol = turn % 3 == 0 ? 0 : 1e-3;
      const bool is_tolerated = std::isfinite(want)
                                    ? std::abs(got - want) <= atol + type.default_rtol * std::abs(want)
                                    : got == want || (std::isnan(got) && std::isnan(want));
      data::Question question = data::question_of(data::kNotTolerated, type);
      question.atol = data::amount_of(atol);
      question.rtol = data::amount_of(type.default_rtol);
      const auto one = [&](const uint64_t& bits) {
        return std::string_view(reinterpret_cast<const char*>(&bits), 8);
      };
      ASSERT_EQ(data::tally_of(&question, 0, found, expected, 0).count == 0, is_tolerated)
          << got << " for " << want;
      ASSERT_EQ(data::survey(question, {one(found), one(expected)}, {0, 1}).count == 0, is_tolerated);
      misses += is_tolerated ? 0 : 1;
    }
    if (format.is_real != 0) {
      EXPECT_THAT(misses, AllOf(testing::Gt(kTurns / 10), testing::Lt(kTurns * 9 / 10))) << type.name;
    }
  }
}

TEST(Survey, IntegersHaveTolerancesToo) {
  for (const ElementTraits& type : element_types()) {
    if (type.is_floating_point) continue;
    const auto passes = [&](WideNumber found, WideNumber expected, double atol, double rtol) {
      data::Question question = data::question_of(data::kNotTolerated, type);
      question.atol = data::amount_of(atol);
      question.rtol = data::amount_of(rtol);
      return data::tally_of(&question, 0, data::bits_of(type, found), data::bits_of(type, expected), 0)
                 .count == 0;
    };
    SCOPED_TRACE(type.name);
    EXPECT_TRUE(passes(2, 1, 1, 0) && passes(75, 100, 0, 0.25) &&
                passes(type.highest - 1, type.highest, 1, 0));
    EXPECT_FALSE(passes(3, 1, 1, 0) || passes(74, 100, 0, 0.25) ||
                 passes(type.highest - 1, type.highest, 0, 0));
    EXPECT_FALSE(passes(type.lowest, type.highest, 2, 0));
    EXPECT_TRUE(type.lowest == 0 ||
                (passes(-1, 1, 2, 0) && !passes(-1, 1, 1, 0) && passes(-75, -100, 0, 0.25)));
  }
}

TEST(Survey, TheDefaultToleranceFollowsTheMeanMagnitude) {
  for (const ElementTraits& type : element_types()) {
    Argument spec{.type = type.type};
    const BoundArgument output{.spec = &spec, .count = 9000, .rtol = 0.5};
    const data::Pattern pattern = data::random_pattern(type, {1, 9, {}, type.lowest < 0}, 8);
    double mean = 0;
    for (const WideNumber value : values_in(pattern, type, output.count))
      mean += std::abs(value) / output.count;
    EXPECT_NEAR(default_atol(output, pattern), type.is_floating_point ? mean / 2 : 0, 1e-9) << type.name;
  }
}

// A device whose memory the host can only write and read.
class DistantDevice final : public Accelerator {
 public:
  std::unique_ptr<DeviceMemory> allocate(size_t bytes, size_t /*margin*/, size_t /*argument*/) override {
    return std::make_unique<Distant>(bytes);
  }
  Compiled compile(const Plan& /*plan*/) override { return {}; }
  std::unique_ptr<Executable> prepare(const Plan& /*plan*/,
                                      std::span<DeviceMemory* const> /*memory*/) override {
    return nullptr;
  }

 private:
  struct Distant final : DeviceMemory {
    explicit Distant(size_t bytes) : contents(bytes, '\0') {}
    void write(size_t offset, std::string_view bytes) override {
      bytes.copy(&contents.at(offset), bytes.size());
    }
    void read(size_t offset, std::span<char> bytes) override {
      contents.copy(bytes.data(), bytes.size(), offset);
    }
    std::string contents;
  };
};

TEST(Vault, NoticesAStrayWriteAndForgetsWhatIsDropped) {
  constexpr size_t kCount = (size_t{2} << 20) + 5;  // more than crosses at a time
  const ElementTraits& type = traits_of(ElementType::kUint64);
  const data::Pattern pattern = data::poison_pattern(type, 9);
  DistantDevice device;
  Vault vault(&device);
  std::optional<data::Elements> copy = vault.keep(pattern, type, kCount);
  EXPECT_EQ(data::find_first(data::question_of(data::kUnequal, type), {copy, pattern}, {0, kCount}),
            std::nullopt);
  EXPECT_TRUE(vault.is_intact());
  copy->stored()->memory->write((kCount - 2) * type.bytes, "stray");
  EXPECT_EQ(data::find_first(data::question_of(data::kUnequal, type), {copy, pattern}, {0, kCount}),
            kCount - 2);
  EXPECT_FALSE(vault.is_intact());
  copy.reset();
  EXPECT_EQ(vault.bytes(), 0);
}

TEST(GeneratedReference, KeepsTheRulesOfStoredProfilesUntilItIsEdited) {
  ProblemFiles files = find_problem("dot", {}, false);
  // The profiles of `dot` that were verified against a reference of one work-item have this hash, and had a
  // wider tolerance.
  files.add("dot.toml",
            replaced(*files.entries().at("dot.toml").contents, "7.5e-08 * n", "4.5e-08 * n**1.5"));
  EXPECT_EQ(load_problem(files).rules_hash, "9b973aa63898e7a4d11cf9cadffe2026");
  files.add("dot_reference.cl",
            replaced(*files.entries().at("dot_reference.cl").contents, "total + error", "total"));
  EXPECT_NE(load_problem(files).rules_hash, "9b973aa63898e7a4d11cf9cadffe2026");
}

}  // namespace
}  // namespace tunefarm::test
