#include "problem/device_need.h"

#include <fmt/format.h>

#include "common/backend_traits.h"
#include "common/field.h"

namespace tunefarm {

DeviceNeed DeviceNeed::read_from(const Field& table) {
  const Field* field = table.find("device");
  if (field == nullptr) return {.table = table.key()};
  std::vector<std::string> words{"cpu", "gpu"};
  for (const BackendTraits& traits : backend_traits()) {
    if (traits.vendor) words.push_back(traits.name);
  }
  const std::string& word = words[field->choice("device", words)];
  return {word != "cpu", find_backend_traits(word) != nullptr ? std::optional(word) : std::nullopt,
          table.key()};
}

std::optional<std::string> DeviceNeed::why_not_on(const Descriptor& device) const {
  const BackendTraits* backend = gpu_backend ? find_backend_traits(*gpu_backend) : nullptr;
  if (is_gpu == (device.type != "cpu") && (backend == nullptr || backend->may_drive(device)))
    return std::nullopt;
  const std::string gpu = backend != nullptr ? backend->its_gpus : "a GPU";
  return fmt::format("its commands are for {} ('device' in [{}]), not for {}", is_gpu ? gpu : "a processor",
                     table, device.label());
}

}  // namespace tunefarm
