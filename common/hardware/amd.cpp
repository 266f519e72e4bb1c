#include <array>

#include "common/hardware/family.h"

namespace tunefarm::hardware {
namespace {

constexpr auto kRadeonNames = std::to_array<NameRule>({
    // Instruction sets. Fiji and Polaris share gfx803, so it has no rule and the product's name decides.
    {R"(gfx6\d\d)", "gcn1"},
    {R"(gfx7\d\d)", "gcn2"},
    {R"(gfx8(0[0125]|10))", "gcn3"},
    {R"(gfx804)", "gcn4"},
    {R"(gfx908)", "cdna1"},
    {R"(gfx90a)", "cdna2"},
    {R"(gfx90\w)", "gcn5"},
    {R"(gfx94\d)", "cdna3"},
    {R"(gfx95\d)", "cdna4"},
    {R"(gfx101\d)", "rdna1"},
    {R"(gfx103\d)", "rdna2"},
    {R"(gfx11[05]\d)", "rdna3"},
    {R"(gfx120\d)", "rdna4"},

    // Chips, as older drivers and Mesa name them.
    {R"(r600|rv[67]\d\d)", "terascale1"},
    {R"(cedar|redwood|juniper|cypress|hemlock|caicos|turks|barts|vancouver)", "terascale2"},
    {R"(palm|sumo2?|loveland|beavercreek|winterpark)", "terascale2"},
    {R"(cayman|antilles|devastator|scrapper|aruba)", "terascale3"},
    {R"(tahiti|malta|pitcairn|curacao|trinidad|(cape)?verde|oland|hainan)", "gcn1"},
    {R"(bonaire|tobago|hawaii|grenada|vesuvius|kaveri|spectre|spooky|kabini|kalindi|mullins)", "gcn2"},
    {R"(tonga|antigua|fiji|iceland|topaz|carrizo|bristol|stoney)", "gcn3"},
    {R"(ellesmere|baffin|lexa|polaris\d*|vega ?m)", "gcn4"},
    {R"(vega\d*|raven2?|picasso|renoir|lucienne|cezanne|barcelo)", "gcn5"},
    {R"(arcturus)", "cdna1"},
    {R"(aldebaran)", "cdna2"},
    {R"(navi ?1\d)", "rdna1"},
    {R"(navi ?2\d|sienna cichlid|navy flounder|dimgrey cavefish|beige goby)", "rdna2"},
    {R"(van ?gogh|rembrandt|yellow carp|raphael|mendocino)", "rdna2"},
    {R"(navi ?3\d|phoenix\d?)", "rdna3"},
    {R"(navi ?4\d)", "rdna4"},

    // Products. The low ends of the HD 8000 and R5 to R7 series mix generations, and have no rule.
    {R"(mi35[05]x?)", "cdna4"},
    {R"(mi3(00|08|25)[ax]?)", "cdna3"},
    {R"(mi2[015]0x?)", "cdna2"},
    {R"(mi100)", "cdna1"},
    {R"(rx 90[67]0|pro r9[67]00\w?)", "rdna4"},
    {R"(rx 7[4-9]\d0[ms]?|w7[4-9]00|pro v710|radeon (7[468]0m|8[24689]0m|80[456]0s))", "rdna3"},
    {R"(rx 6[3-9]\d0[ms]?|w6[3-9]00[mx]?|pro v620|radeon 6[168]0m|custom gpu (0405|0932))", "rdna2"},
    {R"(rx 5[3-7]00m?|pro 5[3-7]00m?|w5[357]00[mx]?|pro v5[24]0)", "rdna1"},
    {R"(mi(25|50|60)|(radeon|pro) vii|wx (8[12]|91)00|pro v3[24]0)", "gcn5"},
    {R"(mi6|rx (4[678]0|5[4-9]0|640)[dx]?|wx [2-57][12]\d0|pro [45][5-8][05]x?|radeon 500 series)", "gcn4"},
    {R"(radeon (5[45]0x?|e9[1-5]\d\d))", "gcn4"},
    {R"(mi8|fury|r9 (nano|285|380x?|m295x|m390x|m395x?)|firepro (w7100|s7150|s7100x|s9300))", "gcn3"},
    {R"(r9 ([23]90x?|295x2|360)|r7 (260x?|360)|hd (7790|8770)|firepro (w[589]100|w4300|s91[057]0))", "gcn2"},
    {R"(r9 (2[78]0x?|370x?|m370x)|r7 (240|250[ex]?|265|370)|hd (?!7700 )7[7-9]\d0m?|hd 8[78]\d0m)", "gcn1"},
    {R"(firepro (w600|w[5789]000|w[24]100|d[357]00|s(7|9|10)000|s9050))", "gcn1"},
    {R"(hd (69\d0|7[4-6]\d0[dg]|8[3-6]\d0[dg])|firepro v[57]900)", "terascale3"},
    {R"(hd (5[4-9]\d0|6[2-8]\d0[adgm]?|69\d0m|7[3-6]\d0[am]?)|firepro v[3-9]800)", "terascale2"},
    {R"(hd (?!2300)[234]\d\d0)", "terascale1"},
});

}  // namespace

Family amd_gpus() {
  return {
      "amd", "gpu",
      R"(radeon|firepro|instinct|radeonsi|radv|gfx\d{2,3}\w|rx (\d{3,4}\w?|vega)|amd .*(drm|gpu))",
      R"((amd |ati )?(mi\d{2,3}[ax]?|(pro )?w[5-7]\d00|r[79] (m?\d{3}x?|fury|nano)|hd [5-7]\d[1-9]0m?)"
      R"(|(vega|navi|polaris) ?\d\d|(cedar|redwood|juniper|cypress|caicos|turks|barts|cayman|devastator|scrapper)"
      R"(|tahiti|pitcairn|cape ?verde|oland|hainan|bonaire|hawaii|spectre|kalindi|tonga|fiji|iceland|carrizo)"
      R"(|ellesmere|baffin)$))",
      kRadeonNames};
}

}  // namespace tunefarm::hardware
