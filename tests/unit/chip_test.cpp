// The cost models of TPUs, IPUs and tensor cores, against worked examples and published peaks.
#include <fmt/format.h>

#include "layout/chips/ipu_cycles.h"
#include "tests/support/modules.h"

namespace tunefarm::test {
namespace {

namespace ipu = layout::ipu;

// In whole registers, and in memory.
std::pair<double, double> padded_bytes(const std::string& text, int64_t tile_rows = 8) {
  const hlo::Shape shape = hlo::parse_shape(text, {});
  const auto bytes = [&](const layout::Storage& storage) {
    return layout::padded_elements(shape.array, shape.order, storage) * shape.array.element_bytes();
  };
  return {bytes(layout::in_registers(shape.array)),
          bytes(layout::in_memory(shape.array, shape.order, tile_rows))};
}

TEST(Padding, FollowsTheSimpleRuleAndXlas) {
  const std::map<std::string, std::pair<double, double>> table{
      {"f32[2,4,256]{0,1,2}", {1048576, 524288}}, {"f32[2,4,256]{0,2,1}", {524288, 524288}},
      {"f32[2,4,256]{1,0,2}", {1048576, 262144}}, {"f32[2,4,256]{1,2,0}", {262144, 262144}},
      {"f32[2,4,256]{2,0,1}", {32768, 8192}},     {"f32[2,4,256]{2,1,0}", {16384, 8192}},
      {"f32[128,129]{1,0}", {131072, 131072}},    {"f32[128,129]{0,1}", {69632, 69632}},
      {"bf16[100,200]{1,0}", {53248, 53248}},     {"s8[100,200]{1,0}", {26624, 26624}}};
  for (const auto& [shape, bytes] : table) EXPECT_EQ(padded_bytes(shape), bytes) << shape;
  EXPECT_EQ(padded_bytes("bf16[100,200]{1,0}", 16).second, 57344);
  EXPECT_EQ(padded_bytes("s8[100,200]{1,0}", 32).second, 32768);
  EXPECT_EQ(padded_bytes("s8[2,128]{1,0}").second, 512) << "a compact tile is no lower than its packing";
}

TEST(Padding, TilesAndTheirElementsLieInRowMajorOrder) {
  using Pair = std::array<int64_t, 2>;
  EXPECT_EQ(layout::offset_of(Pair{3, 2}, Pair{5, 3}, {2, 2}), 17);
  EXPECT_EQ(layout::offset_of(Pair{0, 1}, Pair{128, 8}, {8, 128, 2}), 1) << "two rows share a word";
  EXPECT_EQ(layout::offset_of(Pair{1, 2}, Pair{128, 8}, {8, 128, 2}), 258);
}

TEST(Padding, AWalkMustMeetEachElementOnce) {
  EXPECT_EQ(layout::why_not_whole({{200, 13, 3}, {128, 8, 2}, {8, 128, 2}}).value_or(""), "");
  EXPECT_THAT(layout::why_not_whole({{200, 13}, {128, 4}, {8, 128}}).value_or(""),
              HasSubstr("[0,0] is visited 2 times"));
  EXPECT_THAT(layout::why_not_whole({{200, 13}, {100, 8}, {8, 128}}).value_or(""),
              HasSubstr("visited 2 times"));
  EXPECT_THAT(layout::why_not_whole({{128, 4, 2}, {128, 2, 1}, {2, 128, 1}}).value_or(""), "");
}

TEST(IpuCycles, AreThoseOfTheWorkedExamples) {
  using enum ipu::Type;
  EXPECT_EQ(ipu::loop(100, 4, 3), 77);
  EXPECT_EQ(ipu::loop(0, 4, 3), 2);
  EXPECT_EQ(ipu::plain_inner_loop({}, 100, 1, 2), 151);
  EXPECT_EQ(ipu::binary_1d({"add", kFloat, true}, 1000), 1871);
  EXPECT_EQ(ipu::binary_1d({"add", kHalf, true}, 1000), 1115);
  EXPECT_EQ(ipu::binary_1d({"add", kInt, true}, 1000), 7373);
  EXPECT_EQ(ipu::binary_1d({"add", kFloat, true}, 12), 377);
  EXPECT_EQ(ipu::binary_1d({"add", kFloat, true}, 13), 395);
  EXPECT_EQ(ipu::binary_1d({"add"}, 1000), 1697);
  EXPECT_EQ(ipu::binary_2d({"add"}, std::vector<ipu::Rows>{{1, 10}, {1, 7}, {1, 64}}), 128);
  EXPECT_EQ(ipu::unary_1d({"exponential"}, 1000), 3242);
  EXPECT_EQ(ipu::unary_1d({"abs", kFloat, true}, 1000), 2870);
  EXPECT_EQ(ipu::scalar_broadcast_1d({"add"}, 1000), 1139);
  EXPECT_EQ(ipu::dynamic_slice_1d(4, 120, 4), 1315);
  EXPECT_EQ(ipu::dynamic_slice_1d(2, 1000, 1), 895);
  EXPECT_EQ(ipu::dynamic_slice_1d(1, 100, 2), 1441);
  EXPECT_EQ(ipu::multi_slice({4, 64, 60, 10}), 7560);
  EXPECT_EQ(ipu::multi_slice({4, 64, 60, 10, true}), 6144);
  EXPECT_EQ(ipu::multi_update({4, 64, 60, 10}), 13728);
  EXPECT_EQ(ipu::multi_update({4, 2, 60, 10}), 2202);
  EXPECT_EQ(ipu::cast_1d(kFloat, kHalf, 1000), 762);
  EXPECT_EQ(ipu::cast_1d(kHalf, kFloat, 1000), 750);
  EXPECT_EQ(ipu::cast_1d(kInt, kFloat, 1000), 2238);
}

TEST(Ipu, AModuleCostsWhatItsVerticesDo) {
  const TunedModule tuned(
      entry_of("x = f32[1472,1000] parameter(0)\n two = f32[] constant(2)\n"
               "twos = f32[1472,1000] broadcast(two), dimensions={}\n"
               "scaled = f32[1472,1000] multiply(x, twos)\n sum = f32[1472,1000] add(scaled, x)"),
      "ipu-mk2");
  EXPECT_NEAR(tuned.row("scaled").cost.seconds * 1.33e9, 1139, 1e-6);
  EXPECT_NEAR(tuned.row("sum").cost.seconds * 1.33e9, 1697, 1e-6);
}

TEST(Ipu, ATilesMemoryIsTheLimit) {
  const auto chain = [](const char* shape) {
    return entry_of(fmt::format("x = {0} iota(), iota_dimension=0\n y = {0} negate(x)", shape));
  };
  const TunedModule tight(chain("f32[1472,100000]"), "ipu-mk2");
  EXPECT_EQ(tight.row("y").knob, "1D in place");
  EXPECT_EQ(layout::why_unfit(tight.after).value_or(""), "");
  EXPECT_THAT(layout::why_unfit(TunedModule(chain("f32[1472,200000]"), "ipu-mk2").after).value_or(""),
              HasSubstr("does not fit a tile's memory"));
}

TEST(Ipu, ManyOffsetsAreWorthSorting) {
  const auto lookup = [](int offsets) {
    return TunedModule(entry_of(fmt::format("t = f32[30000,64] parameter(0)\n i = s32[{0},1] parameter(1)\n"
                                            "g = f32[{0},64] gather(t, i), slice_sizes={{1,64}}",
                                            offsets)),
                       "ipu-mk2")
        .row("g")
        .knob;
  };
  EXPECT_EQ(lookup(8), "unsorted");
  EXPECT_EQ(lookup(10000), "sorted");
}

std::string square_dot(const std::string& type, int side = 8192) {
  return entry_of(
      fmt::format("a = {0}[{1},{1}] parameter(0)\n b = {0}[{1},{1}] parameter(1)\n"
                  "c = {0}[{1},{1}] dot(a, b), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}",
                  type, side));
}

double teraflops(const std::string& device, const std::string& type, bool allows_fp16 = false) {
  return 2 * std::pow(8192.0, 3) / 1e12 /
         TunedModule(square_dot(type), device, {.allows_fp16_accumulation = allows_fp16}).after.seconds;
}

auto is_near_peak(double peak) { return AllOf(testing::Ge(0.85 * peak), testing::Le(peak)); }

TEST(TensorCores, ALargeDotComesNearThePublishedPeaks) {
  const double a100 = teraflops("a100", "f16");
  const double a100_fp16 = teraflops("a100", "f16", true);
  const double geforce = teraflops("rtx3070", "f16");
  const double geforce_fp16 = teraflops("rtx3070", "f16", true);
  EXPECT_THAT(a100, is_near_peak(312));
  EXPECT_THAT(a100_fp16, is_near_peak(312));
  EXPECT_THAT(geforce, is_near_peak(40.6));
  EXPECT_THAT(geforce_fp16, is_near_peak(81.3));
  EXPECT_THAT(teraflops("v100", "f16"), is_near_peak(125.3));
  const double units_and_clocks = 108 * 1410.0 / (46 * 1725);
  EXPECT_NEAR(a100 / geforce / units_and_clocks, 4, 0.2);
  EXPECT_NEAR(a100_fp16 / geforce_fp16 / units_and_clocks, 2, 0.1);
}

TEST(TensorCores, SumInHalvesOnlyWhereAllowedAndPossible) {
  const auto knob = [](const char* type, bool allows) {
    return TunedModule(square_dot(type), "rtx3070", {.allows_fp16_accumulation = allows}).row("c").knob;
  };
  EXPECT_THAT(knob("f16", true), HasSubstr(" f16 "));
  EXPECT_THAT(knob("f16", false), HasSubstr(" f32 "));
  EXPECT_THAT(knob("bf16", true), HasSubstr(" f32 "));
  EXPECT_THAT(knob("f32", true), HasSubstr("fma"));
}

TEST(TensorCores, ALongLatencyShowsOnlyInShortChains) {
  const auto seconds = [](int side, const std::string& tile, double latency) {
    Descriptor device = sim::find_simulated("a100");
    device.figures["tensor_fp32_latency"] = latency;
    const layout::Model model(load_module(square_dot("f16", side)), device);
    Point point = model.as_it_came();
    point.back() = model.axes().back().index_of(Value(tile)).value_or(0);
    EXPECT_EQ(model.estimate(point).rows[2].knob, tile);
    return model.estimate(point).seconds;
  };
  const std::string narrow = "16x8x16 f32 block 32x32x64 warp 16x8 stages 4";
  const std::string wide = "16x8x16 f32 block 128x128x64 warp 64x64 stages 4";
  EXPECT_GT(seconds(256, narrow, 200), 1.2 * seconds(256, narrow, 12));
  EXPECT_EQ(seconds(256, wide, 200), seconds(256, wide, 12));
}

TEST(TensorCores, ALongDepthIsSplitAmongTheUnits) {
  const std::string deep = entry_of(
      "a = f16[64,1000000] parameter(0)\n b = f16[64,1000000] parameter(1)\n"
      "c = f32[64,64] dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={1}");
  const double seconds_of_its_bytes = 256e6 / (0.9 * 1555e9);
  EXPECT_NEAR(TunedModule(deep, "a100").after.seconds / seconds_of_its_bytes, 1.1, 0.1);
}

TEST(Tpu, ALargeDotComesNearThePublishedPeaks) {
  EXPECT_THAT(teraflops("tpu-v4", "bf16"), is_near_peak(275.3));
  EXPECT_THAT(teraflops("tpu-v5e", "bf16"), is_near_peak(197));
  EXPECT_THAT(teraflops("tpu-v5e", "s8"), is_near_peak(394));
}

TEST(Tpu, TheScratchpadBoundsATile) {
  const auto misfit = [](const char* device) {
    const layout::Model model(load_module(square_dot("f32")), sim::find_simulated(device));
    Point point = model.as_it_came();
    point.back() = model.axes().back().index_of(Value("2048x2048x2048")).value_or(0);
    return layout::why_unfit(model.estimate(point)).value_or("");
  };
  EXPECT_THAT(misfit("tpu-v4"), HasSubstr("2048x2048x2048, does not fit the scratchpad"));
  EXPECT_EQ(misfit("tpu-v5e"), "");
}

TEST(Tpu, PaddingIsPaidFor) {
  const TunedModule tuned(
      entry_of("x = f32[2,4,262144]{0,1,2} parameter(0)\n y = f32[2,4,262144]{0,1,2} negate(x)"), "tpu-v4");
  EXPECT_EQ(tuned.before.padding, 64);
  EXPECT_EQ(tuned.after.padding, 1);
  EXPECT_NEAR(tuned.before.seconds, 2 * 64 * 8388608 / 1230e9, 2e-5);
  EXPECT_GT(tuned.before.seconds / tuned.after.seconds, 40);
}

}  // namespace
}  // namespace tunefarm::test
