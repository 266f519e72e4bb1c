// Statements as users tune, edit and launch them.
#include "backends/opencl/opencl.h"
#include "tests/support/sandbox.h"
// After opencl.h, which sets the version of OpenCL.
#include <tunefarm/runtime.hpp>

namespace tunefarm::test {
namespace {

using Statements = Sandbox;

TEST_F(Statements, RightKernelsPassAtAHundredThousandTerms) {
  for (const Words& problem : {Words{"gemm", "--size", "m=9,n=70,k=100000"},
                               Words{"--statement", "y = abs(A)*abs(x); s = norm2(x)", "--shape",
                                     "A[3, k], x[k]", "--size", "k=100000"}}) {
    const Json result = run(Words{"tune", "--budget", "2", "--json"} + problem).result();
    EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "ok"));
  }
}

TEST_F(Statements, OneDroppedTermFailsAtTheVerifySizes) {
  ASSERT_EQ(run({"generate", "dot"}).out, "dot/dot.toml\n");
  const Words tune{"tune", "dot/dot.toml", "--budget", "1", "--json"};
  EXPECT_EQ(run(tune).code, 0);
  edit("dot/dot.cl", "const long length = n_;", "const long length = n_ == 4097 ? n_ - 1 : n_;");
  const Ending tuned = run(tune);
  EXPECT_EQ(tuned.code, 1);
  EXPECT_THAT(tuned.result()["trials"][0].value("evidence", ""), HasSubstr("at n=4097: result[0] is"));

  const Ending again = run({"generate", "dot"});
  EXPECT_EQ(again.code, 2);
  EXPECT_THAT(again.err, HasSubstr("may have your changes"));
}

TEST_F(Statements, OneDroppedTermOfFourMillionFailsInDot) {
  ASSERT_EQ(run({"generate", "dot"}).code, 0);
  edit("dot/dot.cl", "const long length = n_;", "const long length = n_ == 1 << 22 ? n_ - 1 : n_;");
  EXPECT_EQ(run({"tune", "dot/dot.toml", "--budget", "1", "--json"}).result()["trials"][0]["status"],
            "wrong_result");
}

class RowFaults : public Sandbox {
 protected:
  // Tunes a built-in whose source has `wrong` in the first place of `right`, and returns its last trial.
  Json last_trial(const std::string& name, const std::string& right, const std::string& wrong,
                  const std::string& budget = "1") {
    run({"generate", name});
    edit(fmt::format("{0}/{0}.cl", name), right, wrong);
    return run({"tune", fmt::format("{0}/{0}.toml", name), "--size", "m=64,n=256", "--budget", budget,
                "--json"})
        .result()["trials"]
        .back();
  }
};

TEST_F(RowFaults, OneElementThatAReductionDropsIsCaught) {
  for (const auto& [name, term] :
       {std::pair{"softmax", "term_of_4 = "}, {"rmsnorm", "term_of_2 = "}, {"layernorm", "term_of_5 = "}}) {
    const Json trial = last_trial(name, term, term + std::string("n_ == 131 && column == 70 ? 0 : "));
    EXPECT_THAT(trial.value("evidence", ""), HasSubstr("n=131: y[")) << name;
  }
}

TEST_F(RowFaults, ASoftmaxWithoutItsMaximumIsCaught) {
  const Json trial = last_trial("softmax", "over_team(BY_MAX", "PASS_BLOCK == 1 ? 0 : over_team(BY_MAX", "2");
  EXPECT_EQ(trial["status"], "wrong_result");
  EXPECT_THAT(trial.value("evidence", ""), HasSubstr("larger"));
}

TEST_F(RowFaults, AFaultBeyondWhatAnyKernelHoldsIsCaught) {
  const Json trial = last_trial("rmsnorm", "column < whole;", "column < LESSER(whole, 65536);");
  EXPECT_THAT(trial.value("evidence", ""), HasSubstr("n=70001: y["));
}

TEST_F(Statements, TheBuiltinsOfOnePassTune) {
  for (const char* name : {"softmax", "layernorm-half"}) {
    const Json result = run({"tune", name, "--size", "m=64,n=1000", "--budget", "2", "--json"}).result();
    EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "ok")) << name;
  }
}

TEST_F(Statements, AnApplicationGivesItsScalarsAndBetaZeroReadsNothing) {
  ASSERT_EQ(run({"tune", "--statement", "C = alpha*A*B + beta*C; total = reduce<sum>(C)", "--shape",
                 "A[m, k], B[k, n]", "--name", "mine", "--size", "m=40,n=70,k=600", "--budget", "2"})
                .code,
            0);
  ASSERT_EQ(run({"export", "mine", "-o", "mine.json"}).code, 0);
  setenv("TUNEFARM_CACHE_DIR", root_.c_str(), 1);
  cl_device_id device = opencl::list_devices().at(0);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  const auto filled = [&](size_t count, float value) {
    std::vector<float> values(count, value);
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(float) * count, values.data(), nullptr);
  };
  const Kernel mine("mine.json");
  const std::vector<Size> sizes{{"m", 40}, {"n", 70}, {"k", 600}};
  cl_mem total = filled(1, NAN);
  std::vector<Arg> arguments{{"A", filled(24'000, 1)},
                             {"B", filled(42'000, 0.5)},
                             {"C", filled(2'800, NAN)},
                             {"total", total},
                             {"alpha", 2}};
  EXPECT_THAT([&] { mine.launch(queue, sizes, arguments); },
              testing::ThrowsMessage<Error>(HasSubstr("the scalar 'beta' is missing")));
  arguments.emplace_back("beta", 0);
  for (const float expected : {600 * 2'800.0F, 2'400 * 2'800.0F}) {
    mine.launch(queue, sizes, arguments);
    float found = 0;
    clEnqueueReadBuffer(queue, total, CL_TRUE, 0, sizeof found, &found, 0, nullptr, nullptr);
    EXPECT_EQ(found, expected);
    arguments.back() = {"beta", 3};
  }
}

}  // namespace
}  // namespace tunefarm::test
