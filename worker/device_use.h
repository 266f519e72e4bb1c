#pragma once

#include <cstdint>

namespace tunefarm {

// What a runner holds its device for. It decides what other processes of the machine may do meanwhile.
enum class DeviceUse : uint8_t {
  kCompile,       // keeps others from timing on the host's CPU
  kRun,           // also keeps others from timing on the device
  kTime,          // has the device to itself
  kTimeWithHost,  // has the device and the host's CPU to itself
};

}  // namespace tunefarm
