// Identifying devices: names, reports, model keys, limits and users' rules.
#include <future>
#include <set>

#include "common/hardware/identity.h"
#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

std::string facts_of(const Descriptor& device) {
  return device.vendor + " " + device.type + " " + device.generation;
}

Descriptor built_in(const DeviceReport& report, const DeviceDetails& details = {}) {
  return identify(report, details, DeviceRules());
}

Descriptor built_in_named(const std::string& name) { return built_in({.name = name, .type = "unknown"}); }

void expect_facts(const std::map<std::string, std::vector<std::string>>& names_by_facts) {
  for (const auto& [facts, names] : names_by_facts) {
    for (const std::string& name : names) EXPECT_EQ(facts_of(built_in_named(name)), facts) << name;
  }
}

TEST(Hardware, NvidiaNames) {
  expect_facts({
      {"nvidia gpu tesla", {"GeForce 8800 GTS 512", "GeForce 9400M", "GeForce GTX 280", "Tesla C1060"}},
      {"nvidia gpu fermi", {"GeForce GT 540M", "GeForce GTX 675M", "Tesla M2090", "Quadro 4000"}},
      {"nvidia gpu kepler", {"GeForce GTX 675MX", "GeForce GTX 780 Ti", "Tesla K80", "Quadro K4000"}},
      {"nvidia gpu maxwell", {"GeForce GTX 745", "GeForce 940MX", "Tesla M40 24GB", "Quadro K2200"}},
      {"nvidia gpu pascal", {"GTX1080Ti", "TITAN Xp", "Quadro P4000", "GeForce MX350", "NV134"}},
      {"nvidia gpu volta", {"Tesla V100-SXM2-32GB", "TITAN V", "Jetson AGX Xavier"}},
      {"nvidia gpu turing", {"Quadro RTX 5000", "GeForce GTX 1660 SUPER", "T4", "NVIDIA T600"}},
      {"nvidia gpu ampere",
       {"rtx 3070", "RTX_3090", "A100", "NVIDIA A10G", "Jetson Orin Nano", "GeForce MX570"}},
      {"nvidia gpu ada", {"NVIDIA RTX 5000 Ada Generation", "NVIDIA L40S", "GeForce RTX 4090 D"}},
      {"nvidia gpu hopper", {"NVIDIA H100 80GB HBM3", "NVIDIA GH200 480GB", "NVIDIA H20"}},
      {"nvidia gpu blackwell", {"RTX 5090", "NVIDIA B200", "NVIDIA GB10", "NVIDIA RTX PRO 6000"}},
      {"nvidia gpu unknown",
       {"GeForce GT 630", "GeForce GTX 860M", "RTX 6000", "GeForce RTX 9090", "TITAN X"}},
  });
}

TEST(Hardware, AmdNames) {
  expect_facts({
      {"amd gpu terascale1", {"ATI Radeon HD 4870"}},
      {"amd gpu terascale2", {"Cypress", "Radeon HD 6870", "Radeon HD 6970M", "Radeon HD 7670M"}},
      {"amd gpu terascale3", {"Devastator", "Radeon HD 6970", "AMD Radeon HD 7660D"}},
      {"amd gpu gcn1", {"Tahiti", "Radeon R9 280X", "AMD FirePro W9000"}},
      {"amd gpu gcn2", {"Bonaire", "Radeon HD 7790", "Radeon R9 390"}},
      {"amd gpu gcn3", {"Radeon R9 285", "Radeon R9 Nano"}},
      {"amd gpu gcn4", {"rx570", "Radeon Pro WX 7100", "Radeon RX Vega M GH Graphics"}},
      {"amd gpu gcn5", {"Radeon RX Vega 64", "MI25", "gfx900:xnack-"}},
      {"amd gpu rdna1", {"RX 5500 XT", "AMD Radeon Pro 5500M Compute Engine"}},
      {"amd gpu rdna2", {"W6800", "AMD Radeon 680M", "AMD Custom GPU 0405"}},
      {"amd gpu rdna3", {"AMD Radeon PRO W7900", "AMD Radeon 890M", "gfx1151"}},
      {"amd gpu rdna4", {"Radeon RX 9060 XT", "AMD Radeon AI PRO R9700"}},
      {"amd gpu cdna1", {"AMD Instinct MI100"}},
      {"amd gpu cdna2", {"MI210"}},
      {"amd gpu cdna3", {"AMD Instinct MI300A"}},
      {"amd gpu cdna4", {"MI355X"}},
      {"amd gpu unknown", {"AMD Radeon R9 200 Series", "AMD Radeon HD 7700 Series", "gfx803", "gfx1400"}},
  });
}

TEST(Hardware, OtherGpusNames) {
  expect_facts({
      {"intel gpu gen7", {"HD Graphics 4000"}},
      {"intel gpu gen7.5", {"Intel(R) Iris(TM) Pro Graphics 5200"}},
      {"intel gpu gen9", {"Intel(R) UHD Graphics 630"}},
      {"intel gpu gen11", {"Intel(R) Iris(R) Plus Graphics"}},
      {"intel gpu xe-lp", {"Intel(R) Graphics [0x46a6]", "Mesa Intel(R) Graphics (ADL GT2)"}},
      {"intel gpu xe-hpg", {"Arc A380", "Intel(R) Arc(TM) Pro A40 Graphics"}},
      {"intel gpu xe-hpc", {"Intel(R) Data Center GPU Max 1550"}},
      {"intel gpu xe2", {"Intel(R) Arc(TM) B580 Graphics", "Intel(R) Arc(TM) 140V GPU (16GB)"}},
      {"intel gpu unknown", {"Intel(R) HD Graphics", "Intel(R) Arc(TM) Graphics"}},
      {"intel accelerator knightscorner", {"Intel Xeon Phi 5110P"}},
      {"apple gpu m4", {"Apple M4", "M4 Pro"}},
      {"arm gpu midgard", {"Mali-T860 (Panfrost)"}},
      {"arm gpu bifrost", {"Mali-G76"}},
      {"arm gpu valhall", {"Mali-G78 r1p1"}},
      {"arm gpu 5th-gen", {"Mali-G720-Immortalis MC12"}},
      {"qualcomm gpu a5xx", {"Adreno (TM) 540"}},
      {"qualcomm gpu a7xx", {"FD740", "Qualcomm(R) Adreno(TM) X1-85 GPU"}},
      {"unknown unknown unknown", {"", "Rocket", "Phoenix", "my farm", "Moore Threads MTT S80"}},
  });
}

TEST(Hardware, ProcessorsNames) {
  expect_facts({
      {"amd cpu zen", {"AMD Ryzen 5 3400G with Radeon Vega Graphics", "AMD EPYC 7551P 32-Core Processor"}},
      {"amd cpu zen2", {"AMD Ryzen 7 5700U", "Ryzen 5 7520U", "AMD EPYC 7R32", "Ryzen Threadripper 3970X"}},
      {"amd cpu zen3",
       {"Ryzen 7 5800X3D", "Ryzen 7 7735HS", "pthread-haswell-AMD EPYC 7763 64-Core Processor"}},
      {"amd cpu zen4", {"AMD Ryzen 7 7840HS w/ Radeon 780M Graphics", "EPYC 9654", "Ryzen 9 7950X3D"}},
      {"amd cpu zen5", {"AMD Ryzen AI 9 HX 370", "AMD Ryzen AI MAX+ 395", "AMD EPYC 9575F"}},
      {"amd cpu unknown", {"AMD EPYC", "AMD A10-7850K"}},
      {"intel cpu sandybridge", {"Core i7-3930K", "Intel(R) Xeon(R) CPU E5-2670 0 @ 2.60GHz"}},
      {"intel cpu skylake", {"i9-10900K", "Intel(R) Xeon(R) Platinum 8259CL CPU", "Xeon Platinum 8380H"}},
      {"intel cpu icelake", {"Core i7-1065G7", "Xeon Gold 6338"}},
      {"intel cpu rocketlake", {"11th Gen Intel(R) Core(TM) i7-11700K @ 3.60GHz"}},
      {"intel cpu alderlake", {"Core i5-1235U", "Intel(R) Core(TM) i9-14900K"}},
      {"intel cpu sapphirerapids", {"Intel(R) Xeon(R) Platinum 8480+"}},
      {"intel cpu lunarlake", {"Intel(R) Core(TM) Ultra 7 258V"}},
      {"intel cpu knightslanding", {"Intel(R) Xeon Phi(TM) CPU 7250 @ 1.40GHz"}},
      {"intel cpu unknown", {"Intel(R) Xeon(R) CPU @ 2.20GHz", "cpu-haswell-Intel(R) Xeon(R) Processor"}},
      {"arm cpu cortex-a72", {"Cortex-A72", "pthread-cortex-a72"}},
      {"arm cpu neoverse-n1", {"Ampere Altra", "AWS Graviton2"}},
      {"arm cpu neoverse-v2", {"NVIDIA Grace", "Neoverse-V2"}},
  });
}

TEST(Hardware, WhatTheDriverReportsGoesBeforeTheName) {
  EXPECT_EQ(facts_of(built_in({"NVIDIA Corporation", "GeForce GT 730", "gpu", {}, {{2, 1}}})),
            "nvidia gpu fermi");
  EXPECT_EQ(facts_of(built_in({"", "Graphics Device", "gpu", {}, {{9, 0}}})), "nvidia gpu hopper");
  EXPECT_EQ(facts_of(built_in({"", "Graphics Device", "gpu", {}, {{19, 0}}})), "nvidia gpu unknown");
  EXPECT_EQ(facts_of(built_in({"AMD", "gfx1036", "gpu", "AMD Ryzen 9 7950X 16-Core Processor"})),
            "amd gpu rdna2");
  EXPECT_EQ(facts_of(built_in({"AMD", "gfx803", "gpu", "AMD Radeon R9 Fury Series"})), "amd gpu gcn3");
  EXPECT_EQ(facts_of(built_in({"Intel", "Intel(R) Graphics", "gpu"}, {.pci_id = 0x7d67})),
            "intel gpu xe-lpg");
  EXPECT_EQ(facts_of(built_in({"Intel(R) Corporation", "AMD EPYC", "cpu", {}, {}, {{25, 17}}})),
            "amd cpu zen4");
  EXPECT_EQ(facts_of(built_in({"0x41", "cpu-generic-0xd4f", "cpu"})), "arm cpu neoverse-v2");
  EXPECT_EQ(facts_of(built_in({"Apple", "Apple M2", "cpu"})), "apple cpu m2");
  EXPECT_EQ(facts_of(built_in({"Acme Farm", "A100", "gpu"})), "unknown gpu unknown");
}

TEST(Hardware, OneDeviceIsOneThroughEveryDriver) {
  const std::string amd = "Advanced Micro Devices, Inc.";
  const std::vector<std::vector<Descriptor>> devices{
      {built_in({"NVIDIA Corporation", "NVIDIA GeForce RTX 3070", "gpu", {}, {{8, 6}}}),
       built_in({"", "GeForce RTX 3070", "gpu", {}, {{8, 6}}}), built_in_named("rtx3070"),
       built_in({"Mesa", "zink Vulkan 1.3(NVIDIA GeForce RTX 3070 (NVK GA104))", "gpu"})},
      {built_in({amd, "Ellesmere", "gpu", "Radeon (TM) RX 580 Graphics"}),
       built_in({amd, "gfx803", "gpu", "Radeon RX 580 Series"}), built_in_named("RX 580"),
       built_in({"AMD", "AMD Radeon RX 580 Series (radeonsi, polaris10, ACO, DRM 3.57, 6.8.0)", "gpu"}),
       built_in({"AMD", "Radeon (TM) RX 580 Graphics (POLARIS10, DRM 3.40.0, LLVM 11.0.1)", "gpu"}),
       built_in({"AMD", "AMD Radeon RX 580 Compute Engine", "gpu"})},
      {built_in({amd, "gfx90a:sramecc+:xnack-", "gpu", "AMD Instinct MI250X"}), built_in_named("mi250x")},
      {built_in({"Intel(R) Corporation", "Intel(R) UHD Graphics 620 [0x5917]", "gpu"}),
       built_in({"Intel", "Mesa Intel(R) UHD Graphics 620 (KBL GT2)", "gpu"}), built_in_named("UHD 620")},
      {built_in({"ARM", "Mali-G610 MC4 r0p0", "gpu"}), built_in({"Arm", "Mali-G610 (Panfrost)", "gpu"})},
      {built_in(
           {"GenuineIntel", "cpu-haswell-12th Gen Intel(R) Core(TM) i7-12700H", "cpu", {}, {}, {{6, 154}}}),
       built_in_named("i7-12700H"), built_in_named("Intel\u00ae Core\u2122 i7-12700H Processor")},
      {built_in_named("Intel(R) Core(TM) i7-4790K CPU @ 4.00GHz"), built_in_named("core i7 4790k")},
      {built_in_named("pthread-znver3-AMD Ryzen 9 5950X 16-Core Processor"), built_in_named("Ryzen 9 5950X")},
      {built_in({"ARM", "pthread-cortex-a72", "cpu"}), built_in_named("Arm Cortex-A72")}};
  for (const std::vector<Descriptor>& views : devices) {
    for (const Descriptor& view : views) {
      EXPECT_EQ(facts_of(view), facts_of(views[0])) << view.model;
      EXPECT_NE(view.generation, "unknown") << view.model;
      EXPECT_EQ(view.model_key(), views[0].model_key()) << view.model;
    }
  }
}

TEST(Hardware, ModelsHaveKeysOfTheirOwn) {
  std::set<std::string> keys;
  for (const char* name : {"RTX 3070",
                           "RTX 3070 Ti",
                           "RTX 3070 Laptop GPU",
                           "RTX 3070 Ti Laptop GPU",
                           "RTX 2070",
                           "RTX 2070 with Max-Q Design",
                           "GeForce 610M",
                           "Radeon 610M",
                           "Tesla M4",
                           "Apple M4",
                           "Apple M4 Max",
                           "GeForce GTX TITAN X",
                           "TITAN X (Pascal)",
                           "A100-PCIE-40GB",
                           "A100-SXM4-40GB",
                           "Quadro RTX 4000",
                           "RTX A4000",
                           "RTX 4000 Ada Generation",
                           "RX 7900 XT",
                           "RX 7900 XTX",
                           "AMD Radeon Graphics",
                           "Intel(R) Graphics",
                           "Intel(R) Graphics [0x46a6]",
                           "Intel(R) Graphics [0x7d67]",
                           "Intel(R) Xeon(R) CPU @ 2.20GHz",
                           "Intel(R) Xeon(R) CPU @ 2.00GHz",
                           "Xeon E5-2630 v3",
                           "Xeon E5-2630 v4",
                           "my gpu",
                           "my cpu",
                           "card (left)",
                           "card (right)",
                           "NVIDIA",
                           "AMD",
                           "?",
                           "!",
                           ""}) {
    EXPECT_TRUE(keys.insert(Descriptor{.model = name}.model_key()).second) << name;
  }
}

// Stored pins and results are found by these.
TEST(Hardware, KeysAndModelsKeepTheirSpelling) {
  EXPECT_EQ((Descriptor{"amd", "gpu", "mistaken", "NVIDIA GeForce RTX 3070 Ti"}.model_key()), "rtx3070ti");
  EXPECT_EQ(built_in_named("AMD EPYC 7763 64-Core Processor").model_key(), "epyc7763");
  EXPECT_EQ(built_in_named("pthread-znver3-AMD EPYC").model, "AMD EPYC");
  EXPECT_EQ(built_in({"AMD", "gfx1035", "gpu", " AMD Radeon(TM) Graphics "}).model,
            "AMD Radeon(TM) Graphics");
}

TEST(Hardware, ANameOfSeveralDevicesIsNotOneModel) {
  const Descriptor zen3{"amd", "cpu", "zen3", "AMD EPYC"};
  EXPECT_FALSE(may_be_same_model(zen3, {"amd", "cpu", "zen4", "AMD EPYC"}));
  EXPECT_TRUE(may_be_same_model(zen3, built_in_named("amd epyc")));
  EXPECT_FALSE(may_be_same_model(zen3, built_in_named("AMD EPYC 7763")));
  EXPECT_NE(built_in_named("Apple M2").model_key(), built_in({"Apple", "Apple M2", "cpu"}).model_key());

  const Descriptor adreno{"qualcomm", "gpu",
                          "unknown",  "QUALCOMM Adreno(TM)",
                          "opencl",   "QUALCOMM Snapdragon(TM) 2.0 (OpenCL 2.0 Adreno(TM) 642L)"};
  EXPECT_EQ(adreno.model_key(), built_in_named("Adreno 642L").model_key());
  EXPECT_EQ(reidentified(adreno, {}).generation, "a6xx");
}

TEST(Hardware, LimitsAreThoseOfTheKindUnlessTold) {
  const auto limits = [](const std::string& name) { return assumed_limits(built_in_named(name)); };
  EXPECT_EQ(limits("GTX 280").max_group_size, 512);
  EXPECT_EQ(limits("GTX 280").local_memory, 16 << 10);
  EXPECT_EQ(limits("RTX 3070").local_memory, 48 << 10);
  EXPECT_EQ(limits("RTX 3070").max_group_size_z, 64);
  EXPECT_EQ(limits("Tahiti").max_group_size, 256);
  EXPECT_EQ(limits("MI250X").max_group_size, 1024);
  EXPECT_EQ(limits("Apple M1").has_float64, 0);
  EXPECT_GE(limits("EPYC 7763").max_group_size, 4096);
  const DeviceLimits of_any = limits("Rocket");
  for (const NamedLimit& limit : named_limits()) EXPECT_GT(of_any.*limit.member, 0) << limit.name;
  EXPECT_EQ(assumed_limits({.vendor = "nvidia", .type = "gpu", .limits = {128}}).max_group_size, 128);
}

const std::string kDeviceRules = R"([[rule]]
name = ["Rocket-9*", "RTX 3070 Ti"]
vendor = "Acme"
type = "GPU"
generation = "nine"

[[rule]]
name = "rocket"
generation = "older"

[[rule]]
compute_capability = "19.*"
generation = "next"

[[rule]]
name = "epyc"
cpuid = "27-1?"
generation = "zen9"
)";

TEST(Hardware, TheFirstOfAUsersRulesThatMatchesGoesBeforeAllOthers) {
  const DeviceRules rules = DeviceRules::parse("\ufeff" + replaced(kDeviceRules, "\n", "\r\n"), "d.toml");
  const auto facts = [&](const DeviceReport& report) { return facts_of(identify(report, {}, rules)); };
  EXPECT_EQ(facts({"", "The ROCKET(TM) 9000", "unknown"}), "acme gpu nine");
  EXPECT_EQ(facts({"", "Rocket 8000", "accelerator"}), "unknown accelerator older");
  EXPECT_EQ(facts({"", "Sprocket 9000", "gpu"}), "unknown gpu unknown");
  EXPECT_EQ(facts({"NVIDIA", "GeForce RTX 3070 Ti", "gpu", {}, {{8, 6}}}), "acme gpu nine");
  EXPECT_EQ(facts({"NVIDIA", "GeForce RTX 3070", "gpu", {}, {{8, 6}}}), "nvidia gpu ampere");
  EXPECT_EQ(facts({"NVIDIA", "Graphics Device", "gpu", {}, {{19, 2}}}), "nvidia gpu next");
  EXPECT_EQ(facts({"AuthenticAMD", "AMD EPYC", "cpu", {}, {}, {{27, 17}}}), "amd cpu zen9");
  EXPECT_EQ(facts({"AuthenticAMD", "AMD EPYC", "cpu", {}, {}, {{27, 1}}}), "amd cpu unknown");
  EXPECT_EQ(facts({"AuthenticAMD", "AMD Ryzen", "cpu", {}, {}, {{27, 17}}}), "amd cpu unknown");
}

TEST(Hardware, AMistakeInARuleHasItsLine) {
  const auto error_with = [](const std::string& from, const std::string& to) {
    return error_of([&] { DeviceRules::parse(replaced(kDeviceRules, from, to), "d.toml"); });
  };
  EXPECT_THAT(error_with("vendor", "vender"), AllOf(HasSubstr("d.toml:3:"), HasSubstr("mean 'vendor'")));
  EXPECT_THAT(error_with("GPU", "tpu"), HasSubstr("d.toml:4: unknown type"));
  EXPECT_THAT(error_with("nine", "the ninth"), HasSubstr("d.toml:5: 'generation' must be one word"));
  EXPECT_THAT(error_with("\"rocket\"", "\"a|b\""), HasSubstr("d.toml:8: 'name' is no regular expression"));
  EXPECT_THAT(error_with("\"rocket\"", "[]"), HasSubstr("d.toml:8: 'name' is an empty list"));
  EXPECT_THAT(error_with("\"rocket\"", "rocket"), HasSubstr("d.toml:8: not valid TOML"));
  EXPECT_THAT(error_with("name = \"rocket\"", ""), HasSubstr("d.toml:7: a rule needs 'name'"));
  EXPECT_THAT(error_with("generation = \"older\"", ""), HasSubstr("d.toml:7: a rule needs 'vendor'"));
  EXPECT_THAT(error_with("\"19.*\"", "19.0"), HasSubstr("d.toml:12: 'compute_capability' must be text"));
  EXPECT_THAT(error_with("27-1?", "0x1b"), HasSubstr("d.toml:17: 'cpuid' must be two decimal numbers"));
  EXPECT_THAT(error_with("\n", std::string(1 << 20, '\n')), HasSubstr("limit of 1 MiB"));
}

TEST(Hardware, StoredDescriptorsGainFromLaterRules) {
  const DeviceRules rules = DeviceRules::parse(kDeviceRules, "d.toml");
  const Descriptor stored{"unknown", "unknown", "unknown", "GeForce GTX 480", "import"};
  EXPECT_EQ(facts_of(reidentified(stored, rules)), "nvidia gpu fermi");
  EXPECT_EQ(reidentified(stored, rules).device_class(), stored.device_class());
  EXPECT_EQ(facts_of(reidentified({"unknown", "gpu", "unknown", "Rocket 9"}, rules)), "acme gpu nine");
  EXPECT_EQ(facts_of(reidentified({"acme", "gpu", "unknown", "A100"}, rules)), "acme gpu unknown");
  EXPECT_EQ(reidentified({"nvidia", "gpu", "kepler", "GeForce GT 1030"}, rules).generation, "kepler");
}

TEST(Hardware, ThreadsIdentifyAtOnceAndAnyNameIsHarmless) {
  std::vector<std::future<std::string>> answers;
  for (const std::string& name :
       {std::string("Mali-G52"), std::string("Xeon Gold 6148"), std::string("RX 7600"),
        std::string(100'000, '('), std::string("\xff\0 (tm", 6)}) {
    answers.push_back(std::async(std::launch::async, [name] {
      const Descriptor device = built_in_named(name);
      return device.model_key().empty() ? "no key" : device.generation;
    }));
  }
  std::vector<std::string> generations;
  generations.reserve(answers.size());
  for (auto& answer : answers) generations.push_back(answer.get());
  EXPECT_THAT(generations, ElementsAre("bifrost", "skylake", "rdna3", "unknown", "unknown"));
}

}  // namespace
}  // namespace tunefarm::test
