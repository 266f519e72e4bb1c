#include <array>
#include <regex>

#include "common/descriptor.h"
#include "common/text.h"

namespace tunefarm {
namespace {

struct NameRule {
  const char* pattern;
  const char* vendor;
  const char* generation;
};

// Whole words of the name in lower case; the first match holds. A number alone would mislead: a GeForce 8800,
// a Quadro RTX 4000 and a GeForce RTX 4090 are three generations.
constexpr std::array<NameRule, 20> kGpuNames{{
    {"b[123]00|gb[23]00|geforce rtx 50[5-9]0|blackwell", "nvidia", "blackwell"},
    {"h100|h200|h800|gh200", "nvidia", "hopper"},
    {"rtx 40[5-9]0|rtx \\d+ (sff )?ada|l40s?|nvidia l4", "nvidia", "ada"},
    {"rtx 30[5-9]0|rtx a\\d{3,4}|a100|a800|nvidia a(2|10g?|16|30|40)", "nvidia", "ampere"},
    {"rtx 20[6-8]0|gtx 16[3-6]0|quadro rtx|titan rtx|tesla t4", "nvidia", "turing"},
    {"v100s?|gv100|titan v", "nvidia", "volta"},
    {"gtx 10[5-8]0|p100|gp100|tesla p40?|titan xp|titan x \\(pascal", "nvidia", "pascal"},
    {"gtx 9[5-8]0|gtx titan x|tesla m[46]0", "nvidia", "maxwell"},
    {"gtx (6[5-9]|7[6-8])0|tesla k\\d\\d[cmx]*", "nvidia", "kepler"},
    {"nvidia|geforce|quadro|tesla", "nvidia", "unknown"},
    {"mi3[02][05][ax]?", "amd", "cdna3"},
    {"mi2[15]0x?", "amd", "cdna2"},
    {"mi100", "amd", "cdna1"},
    {"mi[56]0|radeon vii", "amd", "gcn5"},
    {"rx 90[67]0", "amd", "rdna4"},
    {"rx 7[6-9]\\d0|pro w7[5-9]00", "amd", "rdna3"},
    {"rx 6[4-9]\\d0|pro w6[4-9]00", "amd", "rdna2"},
    {"rx 5[3-7]00|pro w5[57]00", "amd", "rdna1"},
    {"radeon|instinct|firepro", "amd", "unknown"},
    {"intel.*(arc|graphics|iris)", "intel", "unknown"},
}};

}  // namespace

Descriptor identify_by_name(const std::string& name) {
  constexpr size_t kMostSearched = 200;
  Descriptor descriptor = identify({"", name, "unknown", "", {}, {}});
  const std::string words = lower_case(name.substr(0, kMostSearched));
  if (words.starts_with("gfx")) return identify({"amd", name, "gpu", "", {}, {}});
  for (const NameRule& rule : kGpuNames) {
    if (!std::regex_search(words, std::regex(std::string("\\b(") + rule.pattern + ")\\b"))) continue;
    return {rule.vendor, "gpu", rule.generation, descriptor.model, "", "", {}};
  }
  if (std::regex_search(words, std::regex("\\b(cpu|pthread|xeon|epyc|ryzen)\\b"))) descriptor.type = "cpu";
  return descriptor;
}

}  // namespace tunefarm
