// Two problems that are known to be right on an H100 check the stand-in's PTX. Each case runs as a
// reproduction, which launches one variant once and compares it with the problem's reference.
#include "backends/cuda/architecture.h"
#include "tests/support/standin.h"
#include "worker/reproduce/reproduce.h"

namespace tunefarm::test {
namespace {

using Edits = std::vector<std::pair<std::string, std::string>>;

class HopperOnStandIn : public WithStandIn {
 protected:
  void SetUp() override {
    WithStandIn::SetUp();
    set("LIBCUDA", libraries_ / "libcuda.so.1");
    set("NVRTC", libraries_ / "libnvrtc-spy.so");
    copy_problems();
  }

  static void copy_problems() {
    for (const std::string file :
         {"hopper_gemm.cu", "hopper_gemm_reference.cu", "hopper_gemm.toml", "split_gemm.toml"})
      replace_file(file, read_file(TUNEFARM_SOURCE "/tests/problems/" + file, 1 << 20));
  }

  // The parameters that are not given have their first values.
  static std::string outcome_of(const std::string& file, const Sizes& sizes,
                                const std::map<std::string, int>& changes = {}) {
    const Problem problem = load_problem(ProblemFiles::on_disk(file), {{sizes}});
    Config config{{"BN", Value(256)},
                  {"STAGES", Value(4)},
                  {"CLUSTER", Value(2)},
                  {"BAND", Value(8)},
                  {"PIECES", Value(2)}};
    if (file == kProduct) config.insert(config.begin(), {{"CONSUMERS", Value(2)}, {"SLABS", Value(1)}});
    for (auto& [name, value] : config) {
      if (changes.contains(name)) value = Value(changes.at(name));
    }
    const std::string folder = random_token();
    write_reproduction(
        {problem, cuda::describe_architecture(90), problem.sizes[0], config, config, {}, {}, "t1"}, folder);
    const File output(folder + ".out", O_WRONLY | O_CREAT);
    const std::string line = "cd " + folder + " && make -s CFLAGS=-O0 && RUNS=1 ./host";
    Child({"sh", {"sh", "-c", line}, output.fd(), output.fd()}).wait_for_end();
    return read_file(folder + ".out", 1 << 20);
  }

  static void expect_right(const std::string& file, const Sizes& sizes,
                           const std::map<std::string, int>& changes = {}) {
    EXPECT_THAT(outcome_of(file, sizes, changes), HasSubstr("ok: no failure in 1 run(s)"))
        << to_string(sizes);
  }

  static constexpr const char* kProduct = "hopper_gemm.toml";
  static constexpr const char* kSplit = "split_gemm.toml";
};

Sizes product_of(int m, int n, int k, int a_deep = 1, int b_deep = 0) {
  return {{"m", m}, {"n", n}, {"k", k}, {"a_deep", a_deep}, {"b_deep", b_deep}};
}

TEST_F(HopperOnStandIn, MultipliesInEveryTransposition) {
  expect_right(kProduct, product_of(8, 8, 16));
  // There are more tiles than blocks, and more steps than stages.
  expect_right(kProduct, product_of(392, 328, 208, 1, 0),
               {{"CONSUMERS", 1}, {"BN", 64}, {"STAGES", 3}, {"PIECES", 1}});
  expect_right(kProduct, product_of(264, 200, 88, 1, 1), {{"BN", 192}, {"CLUSTER", 1}});
  expect_right(kProduct, product_of(264, 136, 331, 0, 0), {{"SLABS", 2}, {"BN", 128}, {"CLUSTER", 1}});
  expect_right(kProduct, product_of(136, 264, 328, 0, 1));
}

TEST_F(HopperOnStandIn, MultipliesTheOtherTypes) {
  struct Types {
    std::string in, element;
    int depth;
    std::string atol;
  };
  for (const Types& types : {Types{"bf16", "bfloat16", 64, "1e-4"}, Types{"tf32", "float32", 32, "2e-2"},
                             Types{"e4m3", "float8_e4m3", 128, "1e-4"}}) {
    copy_problems();
    for (const auto& [from, to] :
         Edits{{"IN = \"'f16'\"", fmt::format("IN = \"'{}'\"", types.in)},
               {"OUT = \"'f16'\"", "OUT = \"'f32'\""},
               {"a = { type = \"half\"", fmt::format("a = {{ type = \"{}\"", types.element)},
               {"b = { type = \"half\"", fmt::format("b = {{ type = \"{}\"", types.element)},
               {"c = { type = \"half\"", "c = { type = \"float32\""},
               {"[64, \"64 *", fmt::format("[{}, \"64 *", types.depth)},
               {"[64, \"(BN", fmt::format("[{}, \"(BN", types.depth)},
               {"[64, 16]", "[32, 16]"},
               {"[verify]", "[verify]\natol = " + types.atol}}) {
      edit(kProduct, from, to);
    }
    expect_right(kProduct, product_of(137, 76, 144, 1, 1), {{"BN", 64}});
  }
}

TEST_F(HopperOnStandIn, MultipliesFloatsFromThreePlanes) {
  expect_right(kSplit, {{"m", 1}, {"n", 8}, {"k", 8}}, {{"CLUSTER", 1}, {"BN", 64}});
  expect_right(kSplit, {{"m", 135}, {"n", 264}, {"k", 520}});
}

TEST_F(HopperOnStandIn, CatchesMistakesInThePipeline) {
  struct Mistake {
    std::string right, wrong, evidence;
  };
  for (const Mistake& mistake : std::vector<Mistake>{
           {"wait_group.sync.aligned 1", "wait_group.sync.aligned 2",
            "written while a wgmma could still read it"},
           {"CLUSTER > 1 && stage < STAGES", "false", "has ended"},
           {"\"n\"(PIECES - 1)", "\"n\"(PIECES)", "written while a TMA store could still read it"},
           {"if (adds && lane == 0) asm", "if (false) asm", "wrong_result"}}) {
    copy_problems();
    edit("hopper_gemm.cu", mistake.right, mistake.wrong);
    std::string evidence = outcome_of(kSplit, {{"m", 8}, {"n", 8}, {"k", 128}}, {{"BN", 128}});
    for (const std::string& line : lines_of("violations")) evidence += line;
    EXPECT_THAT(evidence, HasSubstr(mistake.evidence)) << mistake.wrong;
    std::filesystem::remove("standin/violations");
  }
}

}  // namespace
}  // namespace tunefarm::test
