#include <array>

#include "common/hardware/family.h"

namespace tunefarm::hardware {
namespace {

constexpr auto kIntelGraphicsNames = std::to_array<NameRule>({
    // PCI device ids, which tell apart the many GPUs that are named just "Intel(R) Graphics".
    {R"(0x01[56]\w)", "gen7"},
    {R"(0x0[4ad][0-2]\w)", "gen7.5"},
    {R"(0x(16\w|22b)\w)", "gen8"},
    {R"(0x(19\w|59\w|3e\w|9b\w|87c|5a8|318)\w)", "gen9"},
    {R"(0x(8a\w|4e\w|45[457])\w)", "gen11"},
    {R"(0x(9a\w|4c\w|46\w|a7\w|490)\w)", "xe-lp"},
    {R"(0x56\w\w)", "xe-hpg"},
    {R"(0x0b[6d]\w)", "xe-hpc"},
    {R"(0x7d\w\w)", "xe-lpg"},
    {R"(0x(64|e2)\w\w)", "xe2"},
    {R"(0xb0[89ab]\w)", "xe3"},

    // Platforms, as Beignet and Mesa name them.
    {R"(ivy ?bridge|bay ?trail|ivb|byt)", "gen7"},
    {R"(haswell|hsw)", "gen7.5"},
    {R"(gen8|broadwell|cherryview|bdw|bsw|chv)", "gen8"},
    {R"(gen9|(sky|kaby|coffee|comet|whiskey|gemini) ?lake|broxton|skl|kbl|cfl|cml|whl|aml|apl|glk)", "gen9"},
    {R"(gen11|(ice|jasper|elkhart) ?lake|icl|jsl|ehl)", "gen11"},
    {R"(gen12lp|(tiger|rocket|alder|raptor) ?lake|tgl|rkl|adl|rpl|dg1)", "xe-lp"},
    {R"(dg2)", "xe-hpg"},
    {R"(ponte vecchio|pvc)", "xe-hpc"},
    {R"((meteor|arrow) ?lake|mtl|arl)", "xe-lpg"},
    {R"(lunar ?lake|lnl|bmg)", "xe2"},
    {R"(panther ?lake|ptl)", "xe3"},

    // Product names.
    {R"(arc (pro )?b3\d0)", "xe3"},
    {R"(arc (pro )?(b[5-7]\d0?|1[34]0v))", "xe2"},
    {R"(arc (pro )?1[34]0t)", "xe-lpg"},
    {R"(max 1[1-5]\d0c?)", "xe-hpc"},
    {R"(arc (pro )?a\d{2,3}[em]?|flex 1[47]0v?)", "xe-hpg"},
    {R"(iris xe|uhd (graphics )?p?7[1-7]0)", "xe-lp"},
    {R"(iris plus (graphics$|(graphics )?g[47]))", "gen11"},
    {R"((u?hd|iris|plus|pro) (graphics )?p?[56]\d\d)", "gen9"},
    {R"((hd|iris|pro) (graphics )?p?(40[05]|5[3567]00|6[0-3]00))", "gen8"},
    {R"((hd|iris|pro) (graphics )?p?(4[2467]00|5[012]00))", "gen7.5"},
    {R"(hd (graphics )?p?(2500|4000))", "gen7"},
});

constexpr auto kIntelAcceleratorNames = std::to_array<NameRule>({
    {R"(many integrated core|phi (coprocessor )?([357]1\d\d|31s1)[adpx]?|knights corner)", "knightscorner"},
});

}  // namespace

Family intel_gpus() {
  return {"intel", "gpu", R"(intel .*(graphics|gpu|arc|iris|u?hd)|u?hd graphics)",
          R"(arc (pro )?([ab]\d{2,3}m?|1\d0[tv])|iris($| xe| plus| pro| graphics)|uhd \d{3})",
          kIntelGraphicsNames};
}

Family intel_accelerators() {
  return {"intel", "accelerator",
          R"(many integrated core|phi (coprocessor|[357]1\w+)|knights corner|intel .*(fpga|mic))", nullptr,
          kIntelAcceleratorNames};
}

}  // namespace tunefarm::hardware
