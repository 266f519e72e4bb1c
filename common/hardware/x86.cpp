// Identifies x86 CPUs. A generation is a core microarchitecture: "skylake" lasts until Comet Lake and Cooper
// Lake, and "zen" includes Zen+.
#include <algorithm>
#include <array>

#include "common/hardware/family.h"

namespace tunefarm::hardware {
namespace {

struct CpuidSpan {
  int first;
  int last;
  const char* generation;
};

// Inclusive ranges of CPUID values, each written as 0x100 * family + model.
constexpr auto kAmdCpuids = std::to_array<CpuidSpan>({{0x1000, 0x10ff, "k10"},
                                                      {0x1200, 0x12ff, "k10"},
                                                      {0x1400, 0x14ff, "bobcat"},
                                                      {0x1500, 0x15ff, "bulldozer"},
                                                      {0x1600, 0x16ff, "jaguar"},
                                                      {0x1700, 0x172f, "zen"},
                                                      {0x1730, 0x17ff, "zen2"},
                                                      {0x1900, 0x190f, "zen3"},
                                                      {0x1910, 0x191f, "zen4"},
                                                      {0x1920, 0x195f, "zen3"},
                                                      {0x1960, 0x19af, "zen4"},
                                                      {0x1a00, 0x1a4f, "zen5"},
                                                      {0x1a60, 0x1a7f, "zen5"}});

struct IntelModels {
  const char* generation;
  std::array<int, 8> models;  // of family 6
};

constexpr auto kIntelCpuids = std::to_array<IntelModels>({
    {"core2", {0x0f, 0x16, 0x17, 0x1d}},
    {"nehalem", {0x1a, 0x1e, 0x1f, 0x2e, 0x25, 0x2c, 0x2f}},
    {"sandybridge", {0x2a, 0x2d}},
    {"ivybridge", {0x3a, 0x3e}},
    {"haswell", {0x3c, 0x3f, 0x45, 0x46}},
    {"broadwell", {0x3d, 0x47, 0x4f, 0x56}},
    {"skylake", {0x4e, 0x55, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6}},
    {"cannonlake", {0x66}},
    {"icelake", {0x6a, 0x6c, 0x7d, 0x7e}},
    {"tigerlake", {0x8c, 0x8d}},
    {"rocketlake", {0xa7}},
    {"alderlake", {0x97, 0x9a, 0xb7, 0xba, 0xbf}},
    {"meteorlake", {0xaa, 0xac}},
    {"lunarlake", {0xbd}},
    {"arrowlake", {0xb5, 0xc5, 0xc6}},
    {"pantherlake", {0xcc}},
    {"sapphirerapids", {0x8f}},
    {"emeraldrapids", {0xcf}},
    {"graniterapids", {0xad, 0xae}},
    {"sierraforest", {0xaf}},
    {"silvermont", {0x37, 0x4c, 0x4d}},
    {"goldmont", {0x5c, 0x5f, 0x7a}},
    {"tremont", {0x86, 0x96, 0x9c}},
    {"gracemont", {0xbe}},
    {"knightslanding", {0x57, 0x85}},
});

constexpr auto kAmdCpuNames = std::to_array<NameRule>({
    {R"(epyc ([37]\w\w1p?|naples))", "zen"},
    {R"(epyc (7\w\w2p?|rome))", "zen2"},
    {R"(epyc (7\w\w3[px]?|milan))", "zen3"},
    {R"(epyc ([489]\w\w4[a-z]{0,2}|genoa|bergamo))", "zen4"},
    {R"(epyc ([49]\w\w5[a-z]{0,2}|turin))", "zen5"},
    {R"(ryzen ai (max )?(\d )?(hx )?(pro )?3\d\d)", "zen5"},
    // A series includes older cores too. CPUs with graphics lag by one generation, and a laptop CPU's third
    // digit gives its core.
    {R"((ryzen \d|threadripper) (pro )?([12]\d{3}[a-z]*|3\d{3}(u|h|c|ge?)))", "zen"},
    {R"((ryzen \d|threadripper) (pro )?([34]\d{3}[a-z]*|5[357]00u|7\d20[cu]))", "zen2"},
    {R"((ryzen \d|threadripper) (pro )?([56]\d{3}\w*|7\d3\d(c|u|hs?)))", "zen3"},
    {R"((ryzen \d|threadripper) (pro )?[78]\d{3}\w*|ryzen z1)", "zen4"},
    {R"((ryzen \d|threadripper) (pro )?9\d{3}\w*)", "zen5"},
    {R"(fx [4689]\d{3}e?|opteron (processor )?[346][23]\d\d)", "bulldozer"},
    {R"(phenom|athlon ii|opteron (processor )?[46]1\d\d)", "k10"},
});

constexpr auto kIntelCpuNames = std::to_array<NameRule>({
    {R"(phi (cpu )?72\d\df?|knights (landing|mill))", "knightslanding"},
    {R"(core ?2|xeon (cpu )?[elx][35][1-3]\d\d|xeon (cpu )?[elx]54\d\d)", "core2"},
    // The desktop parts for enthusiasts are numbered one generation ahead.
    {R"(i7 (cpu )?3(820|9[367]0[kx]))", "sandybridge"},
    {R"(i7 (cpu )?4(820k|9[36]0[kx]))", "ivybridge"},
    {R"(i7 (cpu )?5(820k|9[36]0[kx]))", "haswell"},
    {R"(i7 (cpu )?6(8[05]0k|9[05]0[kx]))", "broadwell"},
    {R"(i3 8121u)", "cannonlake"},
    {R"(i[357] (cpu )?([a-z] )?\d{3}[a-z]*|xeon (cpu )?([elwx][35][56]|[lx]34)\d\d)", "nehalem"},
    {R"(i[357] 2\d{3}[a-z]*)", "sandybridge"},
    {R"(i[357] 3\d{3}[a-z]*|e[357] \d{4}[a-z]? ?v2)", "ivybridge"},
    {R"(i[357] 4\d{3}[a-z]*|e[357] \d{4}[a-z]? ?v3)", "haswell"},
    {R"(i[357] 5\d{3}[a-z]*|e[357] \d{4}[a-z]? ?v4|xeon (cpu )?d 15\d\d)", "broadwell"},
    {R"(i[3579] ([6-9]|10)\d{3}[a-z]*|e3 \d{4}[a-z]? ?v[56]|xeon (w [23]|e 2)[12]\d\d\w?)", "skylake"},
    {R"(e[35] \d{4}[lw]?)", "sandybridge"},
    {R"(i[357] 10\d\dn?g\d|xeon w 33\d\d)", "icelake"},
    {R"(i[3579] (11\d\dg\d|11\d{3}(hk?|k?b)))", "tigerlake"},
    {R"(i[579] 11\d{3}(k|kf|f|t)?)", "rocketlake"},
    {R"(i[3579] 1[234]\d{2,3}[a-z]*)", "alderlake"},
    {R"(ultra [579] 1\d\d[hu]l?)", "meteorlake"},
    {R"(ultra [579] 2\d\dv)", "lunarlake"},
    {R"(ultra [3579] 2\d\d(k|kf|f|t|u|h|hx)?)", "arrowlake"},
    {R"(ultra x?[579] 3\d\dh?)", "pantherlake"},
    {R"(n(9[57]|[12][05]0|3[05][05]))", "gracemont"},
    // A Scalable Xeon's second digit is its generation.
    {R"((bronze|silver|gold|platinum) (\d[12]\d\d[a-z]*|\d3\d\dhl?))", "skylake"},
    {R"((silver|gold|platinum) \d3\d\d[a-z]?)", "icelake"},
    {R"((bronze|silver|gold|platinum|max) (\d4\d\d|3508|4509|4510)[a-z]?|w[3579] [23][45]\d\dx?)",
     "sapphirerapids"},
    {R"((silver|gold|platinum) \d5\d\d[a-z]?)", "emeraldrapids"},
    {R"(xeon (6 )?6[579]\d\dp)", "graniterapids"},
    {R"(xeon (6 )?67\d\de)", "sierraforest"},
    // Virtual machines name the microarchitecture itself.
    {R"(cascadelake|cooperlake)", "skylake"},
    {R"((nehalem|sandybridge|ivybridge|haswell|broadwell|skylake|icelake|sapphirerapids|graniterapids))",
     "$1"},
});

}  // namespace

Family amd_cpus() {
  return {"amd", "cpu",
          R"(epyc|ryzen|threadripper|opteron|athlon|phenom|amd (fx|(pro )?[ae]\d\d?) \d+\w*|amd .*processor)",
          nullptr, kAmdCpuNames};
}

Family intel_cpus() {
  return {
      "intel", "cpu",
      R"(xeon|pentium|celeron|core (i[3579]|ultra|2)|core2|intel (core|atom|n\d+|(.* )?cpu)|knights (landing|mill))",
      R"(i[3579] \d{3,5}\w*|e[357] \d{4}\w*)", kIntelCpuNames};
}

const char* generation_of_x86(const std::string& vendor, DeviceReport::Cpuid processor) {
  if (vendor == "amd") {
    const int number = 0x100 * processor.family + processor.model;
    for (const CpuidSpan& span : kAmdCpuids) {
      if (span.first <= number && number <= span.last) return span.generation;
    }
  } else if (vendor == "intel" && processor.family == 6 && processor.model != 0) {
    for (const auto& [generation, models] : kIntelCpuids) {
      if (std::ranges::count(models, processor.model) > 0) return generation;
    }
  }
  return kUnknown;
}

}  // namespace tunefarm::hardware
