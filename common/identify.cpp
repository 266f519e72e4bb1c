#include <array>
#include <string_view>

#include "common/descriptor.h"
#include "common/text.h"

namespace tunefarm {
namespace {

using Alias = std::pair<std::string_view, const char*>;

constexpr std::array<Alias, 8> kVendorWords{{{"nvidia", "nvidia"},
                                             {"advanced micro devices", "amd"},
                                             {"amd", "amd"},
                                             {"intel", "intel"},
                                             {"apple", "apple"},
                                             {"qualcomm", "qualcomm"},
                                             {"imagination", "imagination"},
                                             {"arm", "arm"}}};

// By prefix of the gfx name; the first match holds.
constexpr std::array<Alias, 14> kAmdArchitectures{{{"gfx6", "gcn1"},
                                                   {"gfx7", "gcn2"},
                                                   {"gfx8", "gcn3"},
                                                   {"gfx908", "cdna1"},
                                                   {"gfx90a", "cdna2"},
                                                   {"gfx90", "gcn5"},
                                                   {"gfx94", "cdna3"},
                                                   {"gfx95", "cdna4"},
                                                   {"gfx101", "rdna1"},
                                                   {"gfx103", "rdna2"},
                                                   {"gfx110", "rdna3"},
                                                   {"gfx115", "rdna3"},
                                                   {"gfx120", "rdna4"},
                                                   {"gfx", "unknown"}}};

struct Span {
  int first;
  int last;
  const char* generation;
};

// By 10 * major + minor of the compute capability.
constexpr std::array<Span, 11> kComputeCapabilities{{{10, 13, "tesla"},
                                                     {20, 21, "fermi"},
                                                     {30, 37, "kepler"},
                                                     {50, 53, "maxwell"},
                                                     {60, 62, "pascal"},
                                                     {70, 72, "volta"},
                                                     {75, 75, "turing"},
                                                     {80, 87, "ampere"},
                                                     {89, 89, "ada"},
                                                     {90, 90, "hopper"},
                                                     {100, 121, "blackwell"}}};

// By 0x100 * family + model of CPUID.
constexpr std::array<Span, 8> kAmdProcessors{{{0x1700, 0x172f, "zen"},
                                              {0x1730, 0x17ff, "zen2"},
                                              {0x1900, 0x190f, "zen3"},
                                              {0x1910, 0x191f, "zen4"},
                                              {0x1920, 0x195f, "zen3"},
                                              {0x1960, 0x19af, "zen4"},
                                              {0x1a00, 0x1a4f, "zen5"},
                                              {0x1a60, 0x1a7f, "zen5"}}};
constexpr std::array<Span, 21> kIntelProcessors{
    {{0x62a, 0x62a, "sandybridge"},    {0x62d, 0x62d, "sandybridge"},   {0x63a, 0x63a, "ivybridge"},
     {0x63e, 0x63e, "ivybridge"},      {0x63c, 0x63c, "haswell"},       {0x63f, 0x63f, "haswell"},
     {0x645, 0x646, "haswell"},        {0x63d, 0x63d, "broadwell"},     {0x64f, 0x64f, "broadwell"},
     {0x64e, 0x64e, "skylake"},        {0x655, 0x655, "skylake"},       {0x65e, 0x65e, "skylake"},
     {0x68e, 0x68e, "skylake"},        {0x69e, 0x69e, "skylake"},       {0x66a, 0x66c, "icelake"},
     {0x68c, 0x68d, "tigerlake"},      {0x697, 0x697, "alderlake"},     {0x69a, 0x69a, "alderlake"},
     {0x68f, 0x68f, "sapphirerapids"}, {0x6cf, 0x6cf, "emeraldrapids"}, {0x6ad, 0x6ae, "graniterapids"}}};

const char* generation_in(std::span<const Span> spans, int number) {
  for (const Span& span : spans) {
    if (span.first <= number && number <= span.last) return span.generation;
  }
  return "unknown";
}

std::string vendor_of(const DeviceReport& report) {
  for (const std::string& text : {lower_case(report.vendor), lower_case(report.name)}) {
    for (const auto& [word, vendor] : kVendorWords) {
      if (text.find(word) != std::string::npos) return vendor;
    }
  }
  return "unknown";
}

std::string generation_of(const std::string& vendor, const DeviceReport& report) {
  if (const auto capability = report.compute_capability) {
    return generation_in(kComputeCapabilities, 10 * capability->major + capability->minor);
  }
  if (const auto processor = report.processor) {
    const int number = 0x100 * processor->family + processor->model;
    if (vendor == "amd") return generation_in(kAmdProcessors, number);
    if (vendor == "intel") return generation_in(kIntelProcessors, number);
  }
  for (const auto& [prefix, generation] : kAmdArchitectures) {
    if (report.name.starts_with(prefix)) return generation;
  }
  return "unknown";
}

// PoCL calls a processor "pthread-TARGET-Model", or "cpu-TARGET-Model"; TARGET may hold a hyphen.
std::string model_of(const DeviceReport& report) {
  std::string_view name = trimmed(report.board.empty() ? report.name : report.board);
  if (name.starts_with("pthread-") || name.starts_with("cpu-")) {
    name.remove_prefix(name.rfind('-', name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-")) + 1);
  }
  return std::string(name);
}

}  // namespace

DeviceLimits assumed_limits(const Descriptor& device) {
  return device.limits.max_group_size > 0
             ? device.limits
             : DeviceLimits{1024, 1024, 1024, 1024, 64 << 10, int64_t{1} << 40, 16, 1, 1, 1};
}

Descriptor identify(const DeviceReport& report) {
  Descriptor descriptor;
  descriptor.vendor = vendor_of(report);
  descriptor.type = report.type;
  descriptor.generation = generation_of(descriptor.vendor, report);
  descriptor.model = model_of(report);
  return descriptor;
}

}  // namespace tunefarm
