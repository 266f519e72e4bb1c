#include "worker/device.h"

#include <fmt/format.h>

#include "common/hardware/host.h"
#include "common/wire/convert.h"

namespace tunefarm {
namespace {

// Returns the value of an optional field of a message.
template <class Field>
std::optional<Field> field_if(bool is_set, const Field& value) {
  return is_set ? std::optional(value) : std::nullopt;
}

}  // namespace

std::vector<std::string> DeviceSpec::flags() const {
  std::vector<std::string> all{"--device=" + id.text};
  if (replay.model) all.push_back("--model=" + *replay.model);
  if (replay.delay > 0) all.push_back(fmt::format("--replay-delay={}", replay.delay));
  if (memory_limit_bytes) all.push_back(fmt::format("--memory-limit={}", *memory_limit_bytes));
  if (replay.noise) all.push_back("--replay-noise=" + *replay.noise);
  if (stable_name) all.push_back("--stable-name=" + *stable_name);
  if (card) all.push_back("--card=" + card->name);
  if (has_card_in(CardMode::kExclusive)) all.emplace_back("--exclusive-card");
  return all;
}

wire::ToRunner::Setup to_wire(const DeviceSpec& spec) {
  wire::ToRunner::Setup setup;
  setup.set_device(spec.id.text);
  setup.set_role(static_cast<uint32_t>(spec.role));
  if (spec.compile_target) setup.set_compile_target(*spec.compile_target);
  if (spec.replay.model) setup.set_replay_model(*spec.replay.model);
  setup.set_replay_delay(spec.replay.delay);
  if (spec.replay.noise) setup.set_replay_noise(*spec.replay.noise);
  if (spec.memory_limit_bytes) setup.set_memory_limit_bytes(*spec.memory_limit_bytes);
  if (spec.stable_name) setup.set_stable_name(*spec.stable_name);
  return setup;
}

DeviceSpec from_wire(const wire::ToRunner::Setup& setup) {
  return {.id = DeviceId::parse(setup.device()),
          .role = static_cast<RunnerRole>(setup.role()),
          .compile_target = field_if(setup.has_compile_target(), setup.compile_target()),
          .replay = {.model = field_if(setup.has_replay_model(), setup.replay_model()),
                     .delay = setup.replay_delay(),
                     .noise = field_if(setup.has_replay_noise(), setup.replay_noise())},
          .memory_limit_bytes = field_if(setup.has_memory_limit_bytes(), setup.memory_limit_bytes()),
          .stable_name = field_if(setup.has_stable_name(), setup.stable_name())};
}

DeviceSpec spec_of(const FoundDevice& device) {
  DeviceSpec spec{.id = DeviceId::parse(device.lasting_id()), .stable_name = device.stable_name};
  if (device.lock_name) spec.card = {*device.lock_name, device.mode};
  return spec;
}

std::optional<DeviceSpec> compiler_spec_of(const FoundDevice& device) {
  switch (device.compile_ahead) {
    case CompileAhead::kWithDevice:
      // Such compilers have contexts beside the runner's, for which an exclusive card has no room.
      if (device.mode == CardMode::kExclusive) break;
      return DeviceSpec{.id = DeviceId::parse(device.lasting_id()), .stable_name = device.stable_name};
    case CompileAhead::kWithoutDevice:
      return DeviceSpec{
          .id = DeviceId::parse(device.descriptor.is_replay() ? device.id : device.descriptor.backend),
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
  entry.set_card_mode(static_cast<uint32_t>(device.mode));
  if (device.compile_target) entry.set_compile_target(*device.compile_target);
  if (device.lock_name) entry.set_lock_name(*device.lock_name);
  if (device.architecture) entry.set_architecture(*device.architecture);
  if (device.stable_name) entry.set_stable_name(*device.stable_name);
  return entry;
}

FoundDevice from_wire(const wire::FromRunner::Devices::Entry& entry) {
  return {.id = entry.id(),
          .descriptor = from_wire(entry.device()),
          .uuid = field_if(entry.has_uuid(), entry.uuid()),
          .compile_ahead = static_cast<CompileAhead>(entry.compile_ahead()),
          .compile_target = field_if(entry.has_compile_target(), entry.compile_target()),
          .lock_name = field_if(entry.has_lock_name(), entry.lock_name()),
          .architecture = field_if(entry.has_architecture(), entry.architecture()),
          .mode = static_cast<CardMode>(entry.card_mode()),
          .stable_name = field_if(entry.has_stable_name(), entry.stable_name())};
}

Descriptor for_commands(Descriptor device) {
  if (device.type == "cpu") device = hardware::describe_host();
  device.backend = kCommandBackend;
  return device;
}

Descriptor replay_descriptor(const RecordingSet& recordings, const std::optional<std::string>& model) {
  Descriptor descriptor = model ? identify_by_name(*model) : recordings.first().header.device;
  descriptor.driver = recordings.identity();
  descriptor.backend = kReplayBackend;
  if (!descriptor.has_model()) descriptor.model = "unnamed " + recordings.hash().substr(0, 8);
  return descriptor;
}

Descriptor with_noise(Descriptor replay) {
  replay.driver += " with noise";
  return replay;
}

}  // namespace tunefarm
