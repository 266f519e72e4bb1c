// Identifies Arm CPUs, and the GPUs that share a chip with them.
#include <array>

#include "common/hardware/family.h"

namespace tunefarm::hardware {
namespace {

// A CPU's generation is its core design. PoCL reports the part number of a core that it has no name for.
constexpr auto kArmCoreNames = std::to_array<NameRule>({
    {"0xd03", "cortex-a53"},
    {"0xd05", "cortex-a55"},
    {"0xd07", "cortex-a57"},
    {"0xd08|graviton$", "cortex-a72"},
    {"0xd09", "cortex-a73"},
    {"0xd0a", "cortex-a75"},
    {"0xd0b", "cortex-a76"},
    {"0xd0d", "cortex-a77"},
    {"0xd4[12b]", "cortex-a78"},
    {"0xd0c|graviton ?2|altra", "neoverse-n1"},
    {"0xd49|cobalt 100", "neoverse-n2"},
    {"0xd40|graviton ?3e?", "neoverse-v1"},
    {"0xd4f|graviton ?4|grace|axion", "neoverse-v2"},
    {R"((?:cortex |^)([ax]\d+)[a-z]*)", "cortex-$1"},
    {R"((?:neoverse |^)([env]\d))", "neoverse-$1"},
});

constexpr auto kAppleNames = std::to_array<NameRule>({{R"((m[1-9]|a1\d)[xz]?)", "$1"}});

constexpr auto kMaliNames = std::to_array<NameRule>({
    {R"(t[678]\d\d)", "midgard"},
    {R"(g(31|5[12]|7[126]))", "bifrost"},
    {R"(g(57|68|7[78]|[3567]10|[67]15)(ae)?)", "valhall"},
    {R"(g([67]2[05]|925|1))", "5th-gen"},
});

constexpr auto kAdrenoNames = std::to_array<NameRule>({
    {R"((adreno |fd)702)", "a6xx"},
    {R"((?:adreno |fd)([3-8])\d\d[a-z]?)", "a$1xx"},
    {R"(adreno x1)", "a7xx"},
});

constexpr auto kPowerVrNames = std::to_array<NameRule>({
    {R"(([a-d])(?: series|x[emst]))", "$1-series"},
    {R"(rogue|g[emtx]?[6-9]\d{3})", "rogue"},
});

}  // namespace

Family arm_cpus() {
  return {"arm", "cpu", R"(cortex|neoverse|graviton\w*|ampere altra|nvidia grace(?! hopper| blackwell))",
          R"(altra|0xd\w\w|cobalt 100|(google )?axion)", kArmCoreNames};
}

Family apple_chips(const char* type) {
  return {"apple", type, R"(apple [am]\d+\w?)", R"(m\d (pro|max|ultra))", kAppleNames};
}

Family mali_gpus() { return {"arm", "gpu", "mali|immortalis", nullptr, kMaliNames}; }

Family adreno_gpus() { return {"qualcomm", "gpu", R"(adreno|fd[3-8]\d\d)", nullptr, kAdrenoNames}; }

Family powervr_gpus() { return {"imagination", "gpu", "powervr", nullptr, kPowerVrNames}; }

}  // namespace tunefarm::hardware
