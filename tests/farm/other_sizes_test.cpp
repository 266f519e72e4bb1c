// What `best`, the library and headers answer at sizes that were not tuned, and after a problem has changed.
#include <fmt/format.h>

#include "backends/opencl/opencl.h"
#include "choice/assurance_format.h"
#include "choice/c_header.h"
#include "choice/chain.h"
#include "tests/support/stocked.h"
// After opencl.h, which sets the version of OpenCL.
#include <tunefarm/runtime.hpp>

namespace tunefarm::test {
namespace {

class UntunedSizes : public Stocked {
 protected:
  static int64_t setting_of(const Config& config, const std::string& name) {
    return std::ranges::find(config, name, &Config::value_type::first)->second.integer();
  }

  static Catalog exported() { return read_bundle(succeed({"export", "scale"}).out, "exported").at(0); }

  // Tunes `scale`, and returns its catalog as if its winner had failed at n=1003.
  static Catalog with_a_winner_that_skips_its_tail() {
    succeed(tune_scale());
    Catalog catalog = exported();
    Profile& winner = catalog.profiles.at(0);
    const CheckRecord faulty{{"n % 4 == 0", {}, {{{"n", 1003}}}}};
    winner.assurance = {Assurance::Reference::kIndependent, {{"x", "[-1, 1)"}}, faulty};
    for (Measurements::Entry& entry : catalog.measurements.at(0).entries) {
      if (!entry.is_checked) continue;
      entry.check = std::make_shared<const CheckRecord>(
          entry.config == winner.config ? faulty : CheckRecord{{"n > 9"}});
    }
    return catalog;
  }
};

TEST_F(UntunedSizes, AHeaderChoosesAndVerifiesAsTheChainDoes) {
  Catalog catalog = made_up_catalog(5);
  for (Measurements& measured : catalog.measurements) {
    for (Measurements::Entry& entry : measured.entries) {
      // The made-up kernel is right only where its work-group's width divides n, unless that is 32.
      const int64_t block = setting_of(entry.config, "BLOCK");
      SizeCoverage coverage{"m > 2"};
      if (block > 32)
        coverage = {fmt::format("n % {} == 0", block), {{{"m", 20}, {"n", 130}}}, {{{"m", 1}, {"n", 7}}}};
      if (entry.is_checked) entry.check = std::make_shared<const CheckRecord>(CheckRecord{coverage});
    }
  }
  for (Profile& profile : catalog.profiles) profile.assurance = {Assurance::Reference::kSameKernel};

  std::string calls;
  std::string expected;
  for (const Descriptor& device :
       {Descriptor{"nvidia", "gpu", "ampere", "Card 1"}, Descriptor{"nvidia", "gpu", "ampere", "Card 2"},
        Descriptor{"nvidia", "gpu", "kepler", "Card 3"}, Descriptor{"amd", "cpu", "zen3", "Chip 5"}}) {
    for (const int64_t n : {7, 64, 130, 200, 1001, 4096, 100'000}) {
      for (const int64_t m : {1, 20, 64, 900}) {
        calls += fmt::format("ask(\"{}\", {}, {});\n", device.model, m, n);
        const Answer answer =
            choose(catalog, {device, true, {{"m", m}, {"n", n}}, true, true}).answer.value();
        expected += fmt::format("{} {:d} {}\n", to_string(answer.config), answer.verified,
                                reference_name(answer.assurance));
        const int64_t block = setting_of(answer.config, "BLOCK");
        EXPECT_TRUE(n != 1001 || block == 32 || !answer.verified) << to_string(answer.config);
      }
    }
  }
  write({{"tuned.h", write_c_header({catalog})}, {"ask.c", R"(#include "tuned.h"
static void ask(const char* model, int64_t m, int64_t n) {
  const tunefarm_device device = {.model = model};
  const int64_t sizes[] = {m, n};
  tunefarm_plan plan;
  if (!tunefarm_make_plan(tunefarm_problem_scale(), &device, sizes, 0, &plan)) return;
  printf("%s %d %s\n", plan.config, plan.is_verified, plan.reference);
  tunefarm_release_plan(&plan);
}
int main(void) {)" + calls + "}\n"}});
  ASSERT_EQ(Child({"sh", {"sh", "-c", "cc -std=c99 -o ask ask.c && ./ask > replies"}}).wait_for_end(), 0);
  EXPECT_EQ(bytes_of("replies"), expected);
  EXPECT_THAT(expected, AllOf(HasSubstr(" 0 same_kernel"), HasSubstr(" 1 same_kernel")));
}

TEST_F(UntunedSizes, TheLibraryAndAnotherLabKeepAWinnerFromWhereItFailed) {
  const Catalog catalog = with_a_winner_that_skips_its_tail();
  const Config& winner = catalog.profiles.at(0).config;
  write({{"lab.json", write_bundle({catalog})}});

  using opencl::Owned;
  setenv("TUNEFARM_CACHE_DIR", "", 1);
  cl_device_id device = opencl::list_devices().at(0);
  const Owned<cl_context> context(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
  const Owned<cl_command_queue> queue(clCreateCommandQueue(context.get(), device, 0, nullptr));
  const Kernel scale("lab.json", "scale");
  const tunefarm_choice round = scale.choose(queue.get(), {{"n", 1000}});
  EXPECT_EQ(round.config, to_string(winner));
  EXPECT_STREQ(round.reference, "independent");
  EXPECT_THAT(round.checked, AllOf(HasSubstr("x: [-1, 1)"), HasSubstr("FAILED at n=1003")));
  const tunefarm_choice odd = scale.choose(queue.get(), {{"n", 1001}});
  EXPECT_NE(odd.config, to_string(winner));
  EXPECT_EQ(odd.is_verified, 1);
  EXPECT_EQ(scale.choose(queue.get(), {{"n", 3}}).is_verified, 0);

  // The other lab has the same results from a release that derived no sizes.
  Catalog older = catalog;
  older.profiles[0].assurance.reset();
  for (Measurements::Entry& entry : older.measurements.at(0).entries) entry.check.reset();
  write({{"older.json", write_bundle({older})}});
  const Words other{"--data-dir", "other"};
  const auto best_at_1001 = [&] {
    return succeed(Words{"best", "scale", "--size", "n=1001", "--json"} + other).json();
  };
  succeed(Words{"import", "older.json"} + other);
  EXPECT_EQ(best_at_1001()["config"], json_of(winner));
  succeed(Words{"import", "lab.json"} + other);
  EXPECT_NE(best_at_1001()["config"], json_of(winner));
}

TEST_F(UntunedSizes, TheSameCommandSaysThatItsTrialsAreFromTheStore) {
  EXPECT_EQ(succeed(tune_scale() + Words{"--budget", "2"}).result()["stored_trials"], 0);
  const Json again = succeed(tune_scale()).result();
  EXPECT_EQ(again["stored_trials"], 2);
  EXPECT_THAT(again["report"].get<std::string>(), HasSubstr("3 trials, 2 of them from the store"));
}

TEST_F(UntunedSizes, AWiderRangeMakesEverySizeStaleAndItsFailureCountsAtAll) {
  // The polynomial is a sine only near zero. The true sine is made slow, so that the polynomial wins.
  write({{"range.cl", R"(
__kernel void k(int n, __global const float* x, __global float* out) {
  const int i = get_global_id(0);
  const float t = x[i], u = t * t;
  for (volatile int delay = 0; !V && delay < 200; ++delay) {}
  out[i] = V ? t * (1 + u * (-1.f / 6 + u * (1.f / 120 + u * (-1.f / 5040 + u / 362880)))) : sin(t);
}
__kernel void reference(int n, __global const float* x, __global float* out) {
  out[get_global_id(0)] = sin(x[get_global_id(0)]);
})"},
         {"range.toml", R"(source = "range.cl"
sizes = { n = 16384 }
parameters = { V = [0, 1] }
[arguments]
n = { type = "int32", value = "n" }
x = { type = "float32", count = "n", access = "read", fill = { random = [-1, 1] } }
out = { type = "float32", count = "n", access = "write" }
[[launch]]
kernel = "k"
arguments = ["n", "x", "out"]
global = ["n"]
[verify.reference]
kernel = "reference"
arguments = ["n", "x", "out"]
global = ["n"]
)"}});
  const Words tune{"tune", "range.toml", "--device", "opencl"};
  const auto best = [](const std::string& name) {
    return succeed({"best", name, "--size", "n=8192", "--json"}).json();
  };
  succeed(tune + Words{"--size", "n=[8192,16384]"});
  ASSERT_EQ(best("range.toml")["config"]["V"], 1);
  EXPECT_EQ(best("range.toml")["stale"], false);

  edit("range.toml", "[-1, 1]", "[-10, 10]");
  EXPECT_EQ(best("range.toml")["stale"], true);

  succeed(tune);
  for (const char* name : {"range.toml", "range"}) EXPECT_EQ(best(name)["config"]["V"], 0);
  const Catalog bundled = read_bundle(succeed({"export", "range"}).out, "exported").at(0);
  const Question question{bundled.profiles.at(0).device, false, {{"n", 8192}}, true, true};
  EXPECT_EQ(setting_of(choose(bundled, question).answer.value().config, "V"), 0);
}

}  // namespace
}  // namespace tunefarm::test
