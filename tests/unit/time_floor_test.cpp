// The shortest time in which a device could do a problem's declared work.
#include "worker/runner/measure/time_floor.h"

#include "common/hardware/host.h"
#include "common/system.h"
#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

Descriptor real_h100() { return {"nvidia", "gpu", "hopper", "H100", "cuda", "13.0", {.compute_units = 132}}; }

// Returns the floor of a problem that reads n elements of `type`, and writes n of float32.
std::optional<TimeFloor> floor_for(const std::string& work, int64_t n, const Descriptor& device,
                                   const std::string& type = "float32") {
  const std::string toml = replaced(replaced(kScaleToml, "constraints = []", work),
                                    "x = { type = \"float32\"", "x = { type = \"" + type + "\"");
  return time_floor(load_scale({{"scale.toml", toml}}), {{"n", n}}, device);
}

double highest_gbps(int64_t n, const Descriptor& device) {
  return 8e-6 * static_cast<double>(n) / floor_for("bytes = \"8 * n\"", n, device).value().time_ms;
}

TEST(TimeFloor, AllowsWhatAnH100ReachesAndNoRememberedResult) {
  // Its memory gives 3,350 GB/s. A kernel that remembered its results was seen at 13,380.
  for (const int64_t n : {1 << 25, 1 << 26, 1 << 28})
    EXPECT_THAT(highest_gbps(n, real_h100()), AllOf(testing::Gt(3350), testing::Lt(10'000))) << n;
  // Data that fits L1 can come at 128 bytes a cycle from each multiprocessor.
  EXPECT_GT(highest_gbps(1 << 20, real_h100()), 132 * 128 * 1.98);
  EXPECT_THAT(floor_for("bytes = \"8 * n\"\nflops = \"n\"", 1 << 26, real_h100()).value().limit,
              HasSubstr("`bytes`"));
}

TEST(TimeFloor, TakesTheFastestUnitForTheInputs) {
  // These are the dense peaks of NVIDIA's data sheet, in TFLOP/s. A float32 may be rounded to a half.
  const std::map<std::string, double> peaks{{"float64", 67}, {"float32", 989}, {"half", 989}, {"int8", 1979}};
  for (const auto& [type, peak] : peaks) {
    const TimeFloor floor = floor_for("flops = \"10**12\"", 64, real_h100(), type).value();
    EXPECT_THAT(1e3 / floor.time_ms, AllOf(testing::Gt(peak), testing::Lt(3 * peak))) << type;
    EXPECT_THAT(floor.limit, HasSubstr("`flops`"));
  }
}

TEST(TimeFloor, RepeatedBytesComeFromTheCacheThatHoldsTheBuffers) {
  const double repeated_ms = floor_for("bytes = \"2**31\"", 1024, real_h100()).value().time_ms;
  EXPECT_LT(5 * repeated_ms, floor_for("bytes = \"2**31\"", 1 << 28, real_h100()).value().time_ms);
}

TEST(TimeFloor, LiesBelowACopyOnThisProcessor) {
  Descriptor core = hardware::describe_host();
  core.limits.compute_units = 1;
  for (const size_t n : {size_t{1} << 11, size_t{1} << 16, size_t{1} << 23}) {
    const std::vector<float> from(n, 1);
    std::vector<float> to(n);
    const size_t copies = (size_t{1} << 25) / n;
    const double start = steady_seconds();
    for (size_t copy = 0; copy < copies; ++copy) std::ranges::copy(from, to.begin());
    const double gbps = 8e-9 * static_cast<double>(n * copies) / (steady_seconds() - start);
    EXPECT_THAT(highest_gbps(static_cast<int64_t>(n), core), AllOf(testing::Gt(gbps), testing::Lt(2000)))
        << n;
  }
}

TEST(TimeFloor, IsAbsentWithoutWorkOrKnowledge) {
  EXPECT_FALSE(floor_for("", 1024, real_h100()));
  EXPECT_FALSE(floor_for("flops = \"0\"", 1024, real_h100()));
  Descriptor unknown = real_h100();
  unknown.generation = "unknown";
  EXPECT_FALSE(floor_for("flops = \"n\"", 1024, unknown));
  Descriptor simulated = real_h100();
  simulated.backend = kSimBackend;
  EXPECT_FALSE(floor_for("flops = \"n\"", 1024, simulated));
}

}  // namespace
}  // namespace tunefarm::test
