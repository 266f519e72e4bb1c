// Device files, Accel-Sim's files, and the model's rules for one request.
#include <numeric>

#include "common/scratch.h"
#include "common/system.h"
#include "simulator/accel_sim.h"
#include "simulator/model/memory_system.h"
#include "simulator/model/occupancy.h"
#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

template <class Action>
std::string complaint_of(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(DeviceFile, EachBuiltInOneIsWholeMarkedAndNamedAsItsCard) {
  EXPECT_EQ(sim::built_in_gpus().size(), 11);
  for (const std::string& name : sim::built_in_gpus()) {
    const sim::Gpu gpu = sim::find_gpu(name);
    EXPECT_EQ(identify_by_name(gpu.model).generation, gpu.generation) << name;
    for (const auto& [key, origin] : gpu.origins)
      EXPECT_TRUE(origin == sim::Origin::kPublished || origin == sim::Origin::kFitted) << name << " " << key;
    EXPECT_EQ(to_toml(sim::parse_gpu(to_toml(gpu), name)), to_toml(gpu));
  }
}

TEST(DeviceFile, OnlyItsValuesMakeAnotherClass) {
  const auto class_of = [](const std::string& rest) {
    return sim::parse_gpu("model = 'x'\nbase = 'k20c'\n" + rest, "x.toml").descriptor().device_class();
  };
  EXPECT_EQ(class_of(""), class_of("[measured]\npartitions = 5  # as before"));
  EXPECT_NE(class_of(""), class_of("partitions = 6"));
}

TEST(DeviceFile, MistakesAreNamedWithTheirLines) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"base = 'k20c'\npartitons = 5", "x.toml:3: unknown key 'partitons'"},
           {"base = 'k20c'\npartitions = 0",
            "x.toml:3: partitions must be a whole number from 1 to 512, not 0"},
           {"base = 'k20c'\nwarp = 48", "x.toml:3: warp must be a power of two"},
           {"base = 'k20c'\nclock_mhz = nan", "x.toml:3: clock_mhz must be a number"},
           {"base = 'k20c'\nunits = 'many'", "x.toml:3:"},
           {"base = 'k20c'\nunits = 2\n[fitted]\nunits = 3", "x.toml:5: 'units' is also given at line 3"},
           {"base = 'k20c'\nhash = 'xor'", "needs hash_masks"},
           {"base = 'k20'", "x.toml:2: unknown built-in device 'k20'"},
           {"units = 3", "it lacks 'clock_mhz' and"}}) {
    const std::string file = "model = 'x'\n" + text;
    EXPECT_THAT(complaint_of([&] { sim::parse_gpu(file, "x.toml"); }), HasSubstr(cause));
  }
}

class AccelSim : public testing::Test {
 protected:
  sim::Gpu imported(const std::vector<std::string>& texts) {
    std::vector<std::string> paths;
    for (const std::string& text : texts)
      replace_file(paths.emplace_back(folder_.path() / std::to_string(paths.size())), text);
    return sim::import_accel_sim(paths, "made up");
  }

  const std::string config_ = R"(# a made-up card
-gpgpu_compute_capability_major 8
-gpgpu_compute_capability_minor 6
-gpgpu_n_clusters 10
-gpgpu_n_cores_per_cluster 2
-gpgpu_n_mem 6
-gpgpu_n_sub_partition_per_mchannel 2
#-gpgpu_clock_domains <core>:<interconnect>:<L2>:<DRAM>
-gpgpu_clock_domains 1000.0:1:1:2000
-gpgpu_dram_timing_opt "nbk=8:CCD=2:
                        CL=9:WL=3"
-gpgpu_dram_buswidth 4
-dram_data_command_freq_ratio 4  # quadruple
-gpgpu_cache:dl2 S:16:128:8,L:B:m:L:P,A:192:4,32:0,32
-gpgpu_l1_latency  = 30
-gpgpu_num_sp_units 4
-ptx_opcode_initiation_fp 4,4,4,4,4
-gpgpu_memory_partition_indexing 0
)";

 private:
  ScratchFolder folder_{std::filesystem::temp_directory_path() / "tunefarm-accel-sim"};
};

TEST_F(AccelSim, ConfigurationsImportAndTensorLinesExport) {
  const std::string trace =
      "\xEF\xBB\xBF-trace_opcode_latency_initiation_sp 2,1\r\n-trace_opcode_latency_initiation_spec_op_3 "
      "20,16\r\n";
  const sim::Gpu gpu = imported({config_, trace});
  EXPECT_EQ(gpu.generation, "ampere");
  EXPECT_EQ(gpu.units, 20);
  EXPECT_EQ(gpu.memory_gbps, 192);
  EXPECT_EQ(gpu.l2_bytes, 12 * 16 * 128 * 8);
  EXPECT_EQ(gpu.l1_latency, 30);
  EXPECT_EQ(gpu.float_lanes, 128);
  EXPECT_EQ(gpu.hash, sim::AddressHash::kNone);
  EXPECT_EQ(gpu.origins.at("units"), sim::Origin::kPublished);
  EXPECT_EQ(gpu.origins.at("row_ns"), sim::Origin::kAssumed);
  EXPECT_THAT(tensor_lines(gpu), HasSubstr("\n-trace_opcode_latency_initiation_spec_op_3 20,16\n"));
  EXPECT_EQ(imported({config_, tensor_lines(sim::find_gpu("a100"))}).tensor_fp32_initiation, 8);
  EXPECT_THAT(complaint_of([] { tensor_lines(sim::find_gpu("k20c")); }), HasSubstr("no tensor cores"));
}

TEST_F(AccelSim, TheTunerGivesBothAccumulations) {
  const sim::Gpu gpu = imported({config_, R"(running ./data.csv microbenchmark
running ./config_tensor microbenchmark
-trace_opcode_latency_initiation_spec_op_3 32,32
running ./tensor_bw_half microbenchmark
FP16 operand, FP32 accumalte:
wmma PTX issue bandwidth = 1.99(thread/clk/SM)
hmma SASS issue bandwidth = 3.98(thread/clk/SM)
FP16 operand, FP16 accumalte:
wmma PTX issue bandwidth = 3.9(thread/clk/SM)
hmma SASS issue bandwidth = 7.8(thread/clk/SM)
running ./tensor_lat_half microbenchmark
FP16 operand, FP16 accumalte:
hmma latency = 23.6(clk)
)"});
  EXPECT_THAT(tensor_lines(gpu),
              AllOf(HasSubstr("spec_op_3 32,32\n# With FP16"), HasSubstr("spec_op_3 23,16\n")));
  EXPECT_EQ(gpu.tensor_fmas, 2048);
}

TEST_F(AccelSim, MistakesAreNamed) {
  EXPECT_THAT(complaint_of([&] { imported({replaced(config_, "n_mem 6", "n_mem six")}); }),
              HasSubstr("0:6: field 1 of -gpgpu_n_mem is no number"));
  EXPECT_THAT(complaint_of([&] { imported({replaced(config_, "n_mem 6", "n_mem 0")}); }),
              HasSubstr("0:6: partitions must be"));
  EXPECT_THAT(complaint_of([&] { imported({"-gpgpu_n_mem 6"}); }), HasSubstr("name the gpgpusim.config too"));
  EXPECT_THAT(complaint_of([&] { imported({"hello"}); }), HasSubstr("no line of the form"));
}

sim::Request request_of(sim::Region region, uint64_t first, uint64_t stride, uint32_t bytes = 4) {
  sim::Request request{0, region, sim::Transfer::kLoad, bytes, 0, {}};
  for (uint64_t lane = 0; lane < 32; ++lane) request.addresses.push_back(first + lane * stride);
  return request;
}

TEST(SimulatedMemory, EachGenerationCoalescesByItsOwnRule) {
  using Counts = std::pair<size_t, int>;  // transactions, and their bytes
  const auto counts = [](const char* name, uint64_t first, uint64_t stride) {
    const sim::Gpu gpu = sim::find_gpu(name);
    std::vector<sim::Footprint::Transaction> all;
    sim::Footprint(gpu, request_of(sim::Region::kGlobal, first, stride)).coalesce(gpu, 0, all);
    return Counts(all.size(), std::accumulate(all.begin(), all.end(), 0, [](int sum, const auto& each) {
                    return sum + 32 * std::popcount(each.sectors);
                  }));
  };
  EXPECT_EQ(counts("8800gtx", 0, 4), Counts(2, 128));
  EXPECT_EQ(counts("8800gtx", 4, 4), Counts(32, 1024));
  EXPECT_EQ(counts("8800gtx", 0, 0), Counts(32, 1024));
  EXPECT_EQ(counts("gtx280", 4, 4), Counts(3, 128 + 64 + 32));
  EXPECT_EQ(counts("gtx280", 0, 0), Counts(2, 64));
  EXPECT_EQ(counts("m2090", 4, 4), Counts(2, 256));
  EXPECT_EQ(counts("a100", 4, 4), Counts(2, 160));
  EXPECT_EQ(counts("a100", 0, 4096), Counts(32, 1024));
}

TEST(SimulatedMemory, AColumnOfATileConflictsUnlessItIsPadded) {
  const auto ways = [](const char* name, uint64_t stride, uint32_t bytes = 4) {
    const sim::BankUse use =
        use_of_banks(sim::find_gpu(name), request_of(sim::Region::kLocal, 0, stride, bytes));
    return use.turns / use.min_turns;
  };
  EXPECT_EQ(ways("gtx280", 128), 16);
  EXPECT_EQ(ways("a100", 128), 32);
  EXPECT_EQ(ways("a100", 132), 1);
  EXPECT_EQ(ways("a100", 0), 1);
  EXPECT_EQ(ways("a100", 16, 16), 1);
}

TEST(SimulatedMemory, AStrideReachesPartitionsByItsCommonDivisor) {
  const auto reached = [](const char* name, uint64_t widths) {
    const sim::Gpu gpu = sim::find_gpu(name);
    std::set<size_t> partitions;
    for (uint64_t row = 0; row < 200; ++row) partitions.insert(partition_of(gpu, row * widths * 256));
    return partitions.size();
  };
  for (uint64_t widths = 1; widths <= 32; ++widths) {
    EXPECT_EQ(reached("8800gtx", widths), 6 / std::gcd(widths, 6));
    EXPECT_EQ(reached("k20x", widths), 6);
  }
  EXPECT_EQ(reached("gtx680", 32), 2);
}

TEST(SimulatedUnit, HoldsGroupsByItsScarcestResource) {
  const sim::Gpu gpu = sim::find_gpu("gtx280");
  EXPECT_EQ(sim::Occupancy(gpu, 256, 0, 10).groups, 4);
  EXPECT_EQ(sim::Occupancy(gpu, 256, 4224, 10).groups, 3);
  EXPECT_EQ(sim::Occupancy(gpu, 256, 0, 30).groups, 2);
  EXPECT_EQ(sim::Occupancy(gpu, 1, 0, 10).groups, 8);
  EXPECT_EQ(sim::Occupancy(gpu, 512, 0, 40).spilled, 8);
}

}  // namespace
}  // namespace tunefarm::test
