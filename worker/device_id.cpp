#include "worker/device_id.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "backends/registry.h"
#include "common/backend_traits.h"
#include "common/text.h"
#include "simulator/gpu.h"

namespace tunefarm {
namespace {

[[noreturn]] void refuse_id(const std::string& cause) { throw InputError(Place{"--device"}, cause); }

void check_command_id(const DeviceId& id) {
  if (find_backend_traits(lower_case(id.name->substr(0, id.name->find(':')))) != nullptr) return;
  refuse_id(fmt::format("expected command, command:{} or command:{}:N, not '{}'", backend_traits().at(1).name,
                        default_backend().name, id.text));
}

void check_hardware_id(const DeviceId& id, const BackendTraits& traits) {
  if (id.index) return;
  if (!traits.uuid_prefix) refuse_id(fmt::format("expected {0} or {0}:N, not '{1}'", traits.name, id.text));
  const auto begins_name = [&](const std::string& prefix) {
    return lower_case(*id.name).starts_with(lower_case(prefix));
  };
  if (std::ranges::none_of(uuid_prefixes_of(traits.name), begins_name)) {
    refuse_id(fmt::format("expected {0}, {0}:N or {0}:{1}UUID, not '{2}'", traits.name, *traits.uuid_prefix,
                          id.text));
  }
}

}  // namespace

DeviceId DeviceId::parse(const std::string& text) {
  const size_t colon = text.find(':');
  DeviceId id{text, lower_case(text.substr(0, colon))};
  if (colon != std::string::npos) {
    id.name = text.substr(colon + 1);
    id.index = parse_number<size_t>(*id.name);
  }

  if (id.backend == kReplayBackend) {
    if (!id.name || id.name->empty()) refuse_id("expected replay:FILE or replay:FOLDER");
  } else if (id.backend == kSimBackend) {
    if (!id.name || id.name->empty())
      refuse_id(fmt::format("expected sim:FILE, or sim:NAME with one of {}",
                            fmt::join(sim::simulated_names(), ", ")));
  } else if (id.backend == kCommandBackend) {
    if (id.name) check_command_id(id);
  } else if (const BackendTraits* traits = find_backend_traits(id.backend)) {
    if (id.name) check_hardware_id(id, *traits);
  } else {
    refuse_id(unknown_name("kind of device", id.backend, kinds_of_device()));
  }
  return id;
}

std::vector<std::string> uuid_prefixes_of(const std::string& backend) {
  const BackendTraits* traits = find_backend_traits(backend);
  if (traits == nullptr || !traits->uuid_prefix) return {};
  std::vector<std::string> prefixes{*traits->uuid_prefix};
  if (const auto partition = backend_called(backend).partition_prefix()) prefixes.push_back(*partition);
  return prefixes;
}

std::vector<std::string> kinds_of_device() {
  std::vector<std::string> kinds = backend_names();
  kinds.insert(kinds.end(), {kCommandBackend, kSimBackend, kReplayBackend});
  return kinds;
}

}  // namespace tunefarm
