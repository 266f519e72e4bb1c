#include <array>

#include "common/hardware/built_in.h"
#include "common/hardware/family.h"
#include "common/hardware/words.h"
#include "common/text.h"

namespace tunefarm {
namespace {

using hardware::kUnknown;

constexpr std::array kDescriptorFacts{&Descriptor::vendor, &Descriptor::type, &Descriptor::generation};

}  // namespace

Descriptor identify(const DeviceReport& report, const DeviceDetails& details, const DeviceRules& rules) {
  Descriptor descriptor = hardware::identify_built_in(report, details);
  // The model is part of the device class, by which stored results are found.
  descriptor.model = hardware::without_pocl_prefix(trimmed(report.board ? *report.board : report.name));
  rules.apply(hardware::all_names(report, details), report, descriptor);
  return descriptor;
}

Descriptor identify(const DeviceReport& report) { return identify(report, {}); }

Descriptor identify_by_name(const std::string& name) { return identify({.name = name, .type = kUnknown}); }

std::string vendor_called(const std::string& name) {
  const std::string known = hardware::identify_built_in({.vendor = name, .type = "gpu"}, {}).vendor;
  return known == "unknown" ? lower_case(name) : known;
}

std::string type_called(const std::string& name) {
  const std::vector<std::string> known{"gpu", "cpu", "accelerator"};
  std::string type = lower_case(name);
  if (std::ranges::count(known, type) == 0 && type != "unknown")
    throw InputError(Place{"--type"}, unknown_name("type", name, known));
  return type;
}

Descriptor reidentified(Descriptor stored, const DeviceRules& rules) {
  const DeviceReport report{stored.vendor == kUnknown ? "" : stored.vendor, stored.model, stored.type};
  const DeviceDetails details{stored.driver};
  if (stored.generation == kUnknown) {
    const Descriptor today = hardware::identify_built_in(report, details);
    for (const auto fact : kDescriptorFacts) {
      if (today.*fact != kUnknown) stored.*fact = today.*fact;
    }
  }
  rules.apply(hardware::all_names(report, details), report, stored);
  return stored;
}

bool may_be_same_model(const Descriptor& a, const Descriptor& b) {
  const auto agrees = [&](const auto fact) {
    return a.*fact == b.*fact || a.*fact == kUnknown || b.*fact == kUnknown;
  };
  return std::ranges::all_of(kDescriptorFacts, agrees) && a.model_key() == b.model_key();
}

}  // namespace tunefarm
