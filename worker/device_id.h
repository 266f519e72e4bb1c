#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tunefarm {

// A device's id, as a --device flag gives it: "BACKEND:0", "sim:a100" or "replay:a100.json".
struct DeviceId {
  std::string text;
  // A back end's name, or "command", "sim" or "replay", in lower case.
  std::string backend;
  // What follows the first colon: a number, the beginning of a UUID, a file or folder, a simulated device's
  // name, or the id of the device that commands run on. A replay or a simulated device always has one.
  std::optional<std::string> name;
  std::optional<size_t> index;  // where the name is a number

  // Parses an id. Throws InputError if it is malformed or names an unknown kind of device.
  static DeviceId parse(const std::string& text);
  bool operator==(const DeviceId& other) const { return text == other.text; }
};

// Returns how the UUIDs of a back end's devices may begin. It is empty if they have none.
std::vector<std::string> uuid_prefixes_of(const std::string& backend);

// Returns every name that may come before an id's first colon.
std::vector<std::string> kinds_of_device();

}  // namespace tunefarm
