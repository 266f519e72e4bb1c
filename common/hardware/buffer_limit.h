#pragma once

#include <cstdint>

namespace tunefarm {

// Rounds an OpenCL card's largest buffer down to whole steps. Drivers derive it from the card's memory, in
// which like cards differ by a few pages, and like cards must share a device class.
constexpr int64_t rounded_buffer_limit(int64_t bytes) {
  constexpr int64_t kStepBytes = int64_t{64} << 20;
  return bytes < kStepBytes ? bytes : bytes - bytes % kStepBytes;
}

}  // namespace tunefarm
