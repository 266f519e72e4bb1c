#include "worker/device.h"

#include <fmt/format.h>

#include "common/wire/convert.h"

namespace tunefarm {

std::vector<std::string> DeviceSpec::flags() const {
  std::vector<std::string> all{"--device=" + id.text};
  if (!model.empty()) all.push_back("--model=" + model);
  if (replay_delay > 0) all.push_back(fmt::format("--replay-delay={}", replay_delay));
  if (memory_limit > 0) all.push_back(fmt::format("--memory-limit={}", memory_limit));
  if (!replay_noise.empty()) all.push_back("--replay-noise=" + replay_noise);
  if (!cache.parent.empty()) all.push_back("--caches=" + cache.parent);
  if (!reference_folder.empty()) all.push_back("--references=" + reference_folder);
  if (role == RunnerRole::kLister) all.emplace_back("--list");
  if (role == RunnerRole::kCompiler) all.push_back("--compile-for=" + compile_target);
  return all;
}

DeviceSpec spec_of(const FoundDevice& device) { return {.id = DeviceId::parse(device.lasting_id())}; }

std::optional<DeviceSpec> compiler_spec_of(const FoundDevice& device) {
  switch (device.compile_ahead) {
    case CompileAhead::kWithDevice:
      return spec_of(device);
    case CompileAhead::kWithoutDevice:
      return DeviceSpec{.id = DeviceId::parse(device.descriptor.backend),
                        .role = RunnerRole::kCompiler,
                        .compile_target = device.compile_target};
    case CompileAhead::kNever:
      break;
  }
  return std::nullopt;
}

wire::FromRunner::Devices::Entry to_wire(const FoundDevice& device) {
  wire::FromRunner::Devices::Entry entry;
  entry.set_id(device.id);
  *entry.mutable_device() = to_wire(device.descriptor);
  if (device.uuid) entry.set_uuid(*device.uuid);
  entry.set_compile_ahead(static_cast<uint32_t>(device.compile_ahead));
  entry.set_compile_target(device.compile_target);
  entry.set_lock_name(device.lock_name);
  return entry;
}

FoundDevice from_wire(const wire::FromRunner::Devices::Entry& entry) {
  return {.id = entry.id(),
          .descriptor = from_wire(entry.device()),
          .uuid = entry.has_uuid() ? std::optional(entry.uuid()) : std::nullopt,
          .compile_ahead = static_cast<CompileAhead>(entry.compile_ahead()),
          .compile_target = entry.compile_target(),
          .lock_name = entry.lock_name()};
}

}  // namespace tunefarm
