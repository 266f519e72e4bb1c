#include <array>

#include "common/hardware/family.h"

namespace tunefarm::hardware {
namespace {

// A number alone would mislead: a GeForce 8800, a Quadro RTX 4000 and a GeForce RTX 4090 are three
// generations. Names that were sold with chips of two generations (GT 630, 640, 710 and 730, GTX 860M) have
// no rule.
constexpr auto kNvidiaNames = std::to_array<NameRule>({
    // Chips, as Mesa and lspci name them.
    {R"(gb[1-3]\d\d?|nv1b\w|blackwell)", "blackwell"},
    {R"(gh[12]00|hopper)", "hopper"},
    {R"(ad10\w+|nv19\w|ada)", "ada"},
    {R"(ga10\w+|nv17\w)", "ampere"},
    {R"(tu1[01]\w+|nv16\w)", "turing"},
    {R"(gv1[01]\w+|nv140)", "volta"},
    {R"(gp10\w+|nv13\w|pascal)", "pascal"},
    {R"(gm[12]0\w+|nv1[12]\w)", "maxwell"},
    {R"(gk[12][0-2]\w+|nv[ef][0-9a]|nv10[68])", "kepler"},
    {R"(gf1[01]\w+|nv[cd][0-9a-f])", "fermi"},
    {R"(nv(50|[89a][0-9a-f]))", "tesla"},

    // Product names.
    {R"(rtx 50[5-9]0d?|rtx pro \d{3,4}d?|b[123]00|thor)", "blackwell"},
    {R"(h(20|[128]00)\w?)", "hopper"},
    {R"(rtx 40[5-9]0d?|rtx 3050 a|l(2|4|20|40[gs]?))", "ada"},
    {R"(rtx (30[5-9]0|2050|a\d{3,4}m?)|mx 570|a(2|10[gm]?|16|30x?|40|[18]00x?|[1-6][05]00)|orin)", "ampere"},
    {R"(cmp (70|90|170)hx)", "ampere"},
    {R"(rtx (20[678]0|8000)|gtx 16[356]0|(quadro|titan) rtx|mx (4[35]0|550)|cmp [345]0hx)", "turing"},
    {R"(t(4g?|40|[456]00|550|1[02]00|2000))", "turing"},
    {R"(v100s?|titan v|xavier)", "volta"},
    {R"(gtx 10[5-8]0|gt 10[13]0|mx (150|[23][35]0)|titan xp|p(4|6|40|10[0246])|tx2|tegra x2)", "pascal"},
    {R"(quadro p\d{3,4}|p[1-6][02]00)", "pascal"},
    {R"(gtx (745|750|850[am]|9[5-8][05][am]?|titan x)|geforce (8[34]\d[am]|9[34]\d(a|mx?)|920mx))",
     "maxwell"},
    {R"(mx 1[13]0|m(4|6|10|40|60)|quadro (m\d{3,4}m?|k(620|1200|2200)m?)|nvs 810)", "maxwell"},
    {R"(jetson nano|tx1|tegra x1)", "maxwell"},
    {R"(gtx (6[5-9]0|6[68]0m|6[78][05]mx|7[6-8][05][am]?|8[78]0m|titan)|geforce 920[am])", "kepler"},
    {R"(gt (635|720|740|(645|650|7[3-5][05])m|640m(?! le))|k(1|2|8|10|20|40|80|[235][24]0)[cdmqstx]*)",
     "kepler"},
    {R"(quadro k\d{3,4}[dm]?|nvs 510|tk1)", "kepler"},
    {R"(gt[sx]? (4[2-8]|5[1-9])[05](m|mx)?|gtx 67[05]m|gt (415m|6[12][05]m?|63[05]m)|[cmsx]20[5-9][05])",
     "fermi"},
    {R"(geforce (410m|510|605|610m)|quadro (600|[24-7]000d?|[1-5]0[01]0m)|nvs (31[05]|[45][24]00m))",
     "fermi"},
    {R"(geforce ([89][1-8]\d0\w*|g?[123][01][05]m?)|gt[sx]? [123]\d\dm?|tesla [cdms](870|10[67]\d))",
     "tesla"},
    {R"(quadro fx ([1-5][78]00|[357][78]0|[345]600|1600)m?|nvs (29[05]|300|4[25]0))", "tesla"},
});

struct CapabilitySpan {
  int first;
  int last;
  const char* generation;
};

// Inclusive ranges of compute capabilities, each written as 10 * major + minor.
constexpr auto kCapabilities = std::to_array<CapabilitySpan>({{10, 13, "tesla"},
                                                              {20, 21, "fermi"},
                                                              {30, 37, "kepler"},
                                                              {50, 53, "maxwell"},
                                                              {60, 62, "pascal"},
                                                              {70, 72, "volta"},
                                                              {75, 75, "turing"},
                                                              {80, 88, "ampere"},
                                                              {89, 89, "ada"},
                                                              {90, 90, "hopper"},
                                                              {100, 103, "blackwell"},
                                                              {110, 110, "blackwell"},
                                                              {120, 121, "blackwell"}});

}  // namespace

Family nvidia_gpus() {
  return {
      "nvidia", "gpu",
      R"(nvidia|geforce|quadro|tesla|jetson|tegra|(rtx|gtx|gts|nvs) a?\d{3,4}\w*|(gtx|rtx) (titan|pro))",
      R"([abhpv]100s?|[bh]200|b300|[ah]800|gh200|gb[23]00|a(10g?|30|40|[2456][05]00)|l40?s?|t4|p40|k[248]0\w*)"
      R"(|titan (rtx|v|xp?)|grid [kmv]\d+|(gt|mx) \d{3,4}m?|cmp \d+hx|nv1?[0-9a-f]{2}|(agx )?(orin|xavier))",
      kNvidiaNames};
}

const char* generation_of_capability(DeviceReport::Version capability) {
  const int64_t number = int64_t{10} * capability.major + capability.minor;
  for (const CapabilitySpan& span : kCapabilities) {
    if (span.first <= number && number <= span.last) return span.generation;
  }
  return kUnknown;
}

}  // namespace tunefarm::hardware
