#include "common/hardware/built_in.h"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <regex>

#include "common/hardware/family.h"
#include "common/hardware/words.h"
#include "common/text.h"

namespace tunefarm::hardware {
namespace {

constexpr size_t kMaxSearched = 200;  // characters of a name that are matched against patterns

// Returns the regular expression that matches `pattern` as whole words, cached by the pattern's address. Each
// is compiled on first use, because most processes ask about only one device.
const std::regex& compiled(const char* pattern) {
  static std::mutex mutex;
  static auto& all = *new std::map<const char*, std::regex>();  // threads may outlive main()
  const std::lock_guard lock(mutex);
  const auto found = all.find(pattern);
  if (found != all.end()) return found->second;
  return all.emplace(pattern, std::regex(fmt::format(R"(\b(?:{})\b)", pattern))).first->second;
}

bool holds(const std::string& words, const char* pattern) {
  return std::regex_search(words, compiled(pattern));
}

std::string vendor_in(const std::string& words) {
  for (const auto& [pattern, vendor] : {std::pair{"nvidia(?! grace(?! hopper| blackwell))|nouveau", "nvidia"},
                                        {"amd|ati|authenticamd|advanced micro devices", "amd"},
                                        {"intel|genuineintel", "intel"},
                                        {"apple|0x61", "apple"},
                                        {"qualcomm|freedreno", "qualcomm"},
                                        {"imagination", "imagination"},
                                        {"arm|0x41", "arm"}}) {
    if (holds(words, pattern)) return vendor;
  }
  return kUnknown;
}

// Returns the first family that agrees with the known vendor and type. Unless both are known, the name must
// also match the family's brand or short name.
std::optional<Family> family_of(const std::string& words, const Descriptor& known, bool comes_with_vendor) {
  const auto fits = [](const std::string& found, const char* wanted) {
    return found == kUnknown || found == wanted;
  };
  // CPUs come before GPUs, because a CPU's name may also mention its integrated graphics.
  for (const Family& family :
       {intel_accelerators(), amd_cpus(), intel_cpus(), arm_cpus(), apple_chips("gpu"), apple_chips("cpu"),
        mali_gpus(), adreno_gpus(), powervr_gpus(), amd_gpus(), intel_gpus(), nvidia_gpus()}) {
    if (!fits(known.vendor, family.vendor) || !fits(known.type, family.type)) continue;
    if ((known.vendor != kUnknown && known.type != kUnknown) || holds(words, family.brand)) return family;
    if (family.short_name != nullptr && (!comes_with_vendor || known.vendor != kUnknown) &&
        std::regex_search(words, compiled(family.short_name), std::regex_constants::match_continuous)) {
      return family;
    }
  }
  return std::nullopt;
}

std::string generation_by_name(const std::string& words, const Family& family) {
  for (const NameRule& rule : family.rules) {
    if (std::smatch match; std::regex_search(words, match, compiled(rule.pattern)))
      return match.format(rule.generation);
  }
  return kUnknown;
}

}  // namespace

std::string all_names(const DeviceReport& report, const DeviceDetails& details) {
  const std::string name(trimmed(report.name).substr(0, kMaxSearched));
  const bool names_arm_core = has_words(name, "cortex") || has_words(name, "neoverse");
  std::string names = fmt::format("{} {}", names_arm_core ? name : without_pocl_prefix(name),
                                  report.board.value_or("").substr(0, kMaxSearched));
  if (const std::optional<std::string> number = adreno_number_in(details.version))
    names += fmt::format(" adreno {:.8}", *number);
  if (details.pci_id) names += fmt::format(" {:#06x}", *details.pci_id);
  return plain_name(names);
}

Descriptor identify_built_in(const DeviceReport& report, const DeviceDetails& details) {
  const std::string words = all_names(report, details);
  Descriptor found{vendor_in(words), report.type.empty() ? kUnknown : report.type};
  // The name takes precedence over the reported vendor, because a CPU runtime reports its own maker for any
  // CPU.
  if (found.vendor == kUnknown) found.vendor = vendor_in(plain_name(report.vendor.substr(0, kMaxSearched)));
  if (found.vendor == kUnknown && report.compute_capability) found.vendor = "nvidia";
  if (found.vendor == "nvidia" && report.compute_capability) {
    if (found.type == kUnknown) found.type = "gpu";
    found.generation = generation_of_capability(*report.compute_capability);
  }

  const std::optional<Family> family = family_of(words, found, !report.vendor.empty());
  if (family) {
    found.vendor = family->vendor;
    found.type = family->type;
  } else if (found.type == kUnknown &&
             (holds(words, "cpu") || without_pocl_prefix(report.name) != report.name)) {
    found.type = "cpu";
  }

  // CPUID and the compute capability are more reliable than the name, which is the fallback.
  if (report.processor) found.generation = generation_of_x86(found.vendor, *report.processor);
  if (family && found.generation == kUnknown) found.generation = generation_by_name(words, *family);
  return found;
}

}  // namespace tunefarm::hardware
